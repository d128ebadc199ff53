// Plays Lambda's runtime: loads the handler in $_HANDLER, then answers each invocation that the parent sends.
const [file, name] = process.env._HANDLER!.split('.');
const { [name]: handler } = await import(`${process.cwd()}/${file}.mjs`);

process.on('message', ({ event, timeoutMs }) => {
  const end = Date.now() + timeoutMs;
  const context = { awsRequestId: `request-${end}`, getRemainingTimeInMillis: () => end - Date.now() };
  handler(event, context).then(
    (answer) => process.send!({ answer }),
    (error) => process.send!({ error: error.message }),
  );
});
