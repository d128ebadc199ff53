import { randomUUID } from 'node:crypto';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { createDynamoStore } from '../../lib/adapters/store/dynamodb.ts';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { freePort, startServer } from './processes.ts';
import { tool } from './tools.ts';

/** moto on loopback. Its ECR and EKS replies name real hosts: never follow them. */
export async function startMoto() {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const ready = async () => (await fetch(`${url}/moto-api/data.json`)).ok;
  const { output } = await startServer(tool('moto_server'), ['-H', '127.0.0.1', '-p', String(port)], ready);
  /** Options for an SDK client. */
  const client = { endpoint: url, region: 'eu-west-1' };

  async function createTable() {
    const TableName = `store-${randomUUID()}`;
    await new DynamoDBClient(client).send(
      new CreateTableCommand({
        TableName,
        BillingMode: 'PAY_PER_REQUEST',
        AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
        KeySchema: [
          { AttributeName: 'pk', KeyType: 'HASH' },
          { AttributeName: 'sk', KeyType: 'RANGE' },
        ],
      }),
    );
    return TableName;
  }

  return {
    url,
    client,
    output,
    /** Points a child process, or with `vi.stubEnv` this one, at it. */
    env: { AWS_ENDPOINT_URL: url },
    createTable,
    /** The DynamoDB store, on a new table. One request at a time, since moto's conditional writes are not atomic. */
    createStore: async (clock = SYSTEM_CLOCK) =>
      createDynamoStore(
        await createTable(),
        clock,
        new DynamoDBClient({ ...client, requestHandler: { httpAgent: { maxSockets: 1 } } }),
      ),
    createSecret: (Name: string, SecretString: string) =>
      new SecretsManagerClient(client).send(new CreateSecretCommand({ Name, SecretString })),
  };
}
