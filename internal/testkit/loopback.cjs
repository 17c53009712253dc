// Preloaded with `node --require` into third-party servers, several of which listen on every interface and have no
// option against it. Each server gets a free loopback port, which is printed, and no connection leaves the machine.
const net = require("node:net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (...args) {
  this.once("listening", () => process.stdout.write(`loopback port ${this.address().port} is open\n`));
  return listen.call(this, 0, "127.0.0.1", ...args.filter((arg) => typeof arg === "function"));
};

net.Socket.prototype.connect = function () {
  throw new Error("this server may not open connections");
};
