const { rmSync } = require('node:fs');
const net = require('node:net');
const readline = require('node:readline');
const vscode = require('vscode');

// One connection is one call: a function's source and its argument in, its result out.
exports.activate = () => {
  const server = net.createServer((socket) => {
    socket.on('error', () => socket.destroy());
    readline.createInterface({ input: socket }).once('line', async (line) => {
      const { source, argument } = JSON.parse(line);
      try {
        socket.end(JSON.stringify({ result: await (0, eval)(`(${source})`)(vscode, argument) }));
      } catch (error) {
        socket.end(JSON.stringify({ error: String(error) }));
      }
    });
  });
  rmSync(process.env.DRIVER_SOCKET, { force: true });
  server.listen(process.env.DRIVER_SOCKET);
};
