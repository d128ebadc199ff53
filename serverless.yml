# What reads ${tagwire:...} derives from tagwire.yaml. See docs/guides/aws.md.
service: tagwire

plugins:
  - ./dist/infra/plugin.js

provider:
  name: aws
  runtime: nodejs24.x
  architecture: arm64
  # Without one, the plugin refuses a deploy.
  region: ${opt:region, env:AWS_REGION, env:AWS_DEFAULT_REGION, null}
  logRetentionInDays: ${tagwire:logRetentionDays}
  versionFunctions: false
  deploymentMethod: direct

package:
  individually: true

functions:
  webhook:
    description: Authenticates a registry's webhook and queues its pushes
    handler: functions/webhook.handler
    role: WebhookRole
    # Memory buys processor time, and some registries wait only a second for an answer.
    memorySize: 1024
    timeout: 10
    environment:
      TAGWIRE_CHECKS_QUEUE_URL: !Ref ChecksQueue
    events:
      - httpApi: POST /webhook
      - httpApi: POST /webhook/{name}
      - httpApi: OPTIONS /webhook
      - httpApi: OPTIONS /webhook/{name}
      - httpApi: GET /healthz

  ecr-event:
    description: Queues the pushes that ECR reports
    handler: functions/ecr-event.handler
    role: EcrEventRole
    memorySize: 512
    timeout: 30
    environment:
      TAGWIRE_CHECKS_QUEUE_URL: !Ref ChecksQueue
    destinations:
      onFailure:
        type: sqs
        arn: !GetAtt DeadEventsQueue.Arn
    events:
      - eventBridge:
          pattern:
            source: [aws.ecr]
            detail-type: [ECR Image Action, ECR Replication Action, ECR Pull Through Cache Action]

  sweep:
    description: Lists the Applications and queues them in shards
    handler: functions/sweep.handler
    role: SweepRole
    memorySize: 1024
    timeout: 120
    # The next sweep is the retry.
    maximumRetryAttempts: 0
    environment:
      TAGWIRE_STACK: !Ref AWS::StackName
      TAGWIRE_TABLE: !Ref Store
      TAGWIRE_CHECKS_QUEUE_URL: !Ref ChecksQueue
      TAGWIRE_WRITES_QUEUE_URL: !Ref WritesQueue
      TAGWIRE_CLUSTER_ROLE_ARN: !GetAtt ClusterAccessRole.Arn
    events: ${tagwire:sweepSchedule}

  check:
    description: Reads the registries and marks the Applications that may need a change
    handler: functions/check.handler
    role: CheckRole
    memorySize: 1024
    timeout: 120
    # Following a rollout and retrying a notification are chains of messages, which end by their own time limits.
    recursiveLoop: Allow
    environment: &workerEnvironment
      TAGWIRE_STACK: !Ref AWS::StackName
      TAGWIRE_TABLE: !Ref Store
      TAGWIRE_CHECKS_QUEUE_URL: !Ref ChecksQueue
      TAGWIRE_WRITES_QUEUE_URL: !Ref WritesQueue
      TAGWIRE_DEAD_CHECKS_QUEUE_URL: !Ref DeadChecksQueue
      TAGWIRE_CLUSTER_ROLE_ARN: !GetAtt ClusterAccessRole.Arn
    events:
      - sqs:
          arn: !GetAtt ChecksQueue.Arn
          batchSize: ${tagwire:checksBatchSize}
          maximumBatchingWindow: ${tagwire:checksWindowSeconds}
          maximumConcurrency: ${tagwire:maximumConcurrency}
          functionResponseType: ReportBatchItemFailures

  write:
    description: Drains one lane into a patch, a commit or a pull request
    handler: functions/write.handler
    role: WriteRole
    memorySize: 1024
    # A crash holds the lane for the queue's visibility timeout, which is six times this.
    timeout: 60
    # A backlog takes many invocations in a row. lib/flows/write/hand-over.ts ends a chain that gets nothing done.
    recursiveLoop: Allow
    environment: *workerEnvironment
    events:
      - sqs:
          arn: !GetAtt WritesQueue.Arn
          # One wake at a time, so that no lane waits for another.
          batchSize: 1
          maximumConcurrency: ${tagwire:maximumConcurrency}
          functionResponseType: ReportBatchItemFailures

  clusters:
    description: Registers discovered clusters with Argo CD
    handler: functions/clusters.handler
    role: ClustersRole
    memorySize: 512
    timeout: 55
    maximumRetryAttempts: 0
    environment:
      TAGWIRE_CLUSTER_ROLE_ARN: !GetAtt ClusterAccessRole.Arn
    events: ${tagwire:clustersSchedule}

  status:
    description: Serves the console and the API
    handler: functions/status.handler
    role: StatusRole
    memorySize: 1024
    timeout: 25
    environment:
      TAGWIRE_TABLE: !Ref Store
      TAGWIRE_CHECKS_QUEUE_URL: !Ref ChecksQueue
    events:
      - httpApi: GET /
      - httpApi: POST /
      - httpApi: GET /{page+}
      - httpApi: POST /{page}
      - httpApi: GET /api/status
      - httpApi: GET /api/{path+}
      - httpApi: POST /api/{path+}

resources:
  - ${file(./infra/resources.yml)}
  # The roles, alarms and dashboard, from infra/stack/.
  - ${tagwire:resources}
