# The queues and the table. A visibility timeout is six times its function's timeout, plus the batching window.
Resources:
  ChecksQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-checks
      VisibilityTimeout: 721
      SqsManagedSseEnabled: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadChecksQueue.Arn
        maxReceiveCount: 5

  WritesQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-writes.fifo
      FifoQueue: true
      VisibilityTimeout: 360
      SqsManagedSseEnabled: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadWritesQueue.Arn
        maxReceiveCount: 5

  DeadChecksQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-checks-dead
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  DeadWritesQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-writes-dead.fifo
      FifoQueue: true
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  # ECR events that ecr-event could not queue in three tries.
  DeadEventsQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-ecr-events-dead
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  # Holds and pending work are users' data, so the table outlives the stack.
  # Its name is generated: a fixed one would stop the next deploy after a removal or a failed first deploy.
  Store:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      TimeToLiveSpecification: { AttributeName: ttl, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }

# The command line's --stack reads these.
Outputs:
  # A stack without it runs a release that would not see what today's command line stores.
  StoreFormat:
    Value: '3'
  TableName:
    Value: !Ref Store
  ChecksQueueUrl:
    Value: !Ref ChecksQueue
  WritesQueueUrl:
    Value: !Ref WritesQueue
  DeadChecksQueueUrl:
    Value: !Ref DeadChecksQueue
