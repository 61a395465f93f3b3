#!/bin/sh
# node compiles hot code, runs a worker and a child, and traps a WebAssembly fault in its own signal handler.
set -eu
cat >main.js <<'END'
const { Worker } = require("worker_threads");
const zlib = require("zlib");
let total = 0;
for (let i = 0; i < 20000; i++) total += Buffer.allocUnsafeSlow(100 + (i % 900)).length;
console.log(total, zlib.gunzipSync(zlib.gzipSync("text".repeat(10000))).length);
console.log(require("child_process").execFileSync("echo", ["child"]).toString().trim());
// (module (memory 1) (func (export "f") (result i32) (i32.load (i32.const 100000))))
const code = Buffer.from("0061736d010000000105016000017f030201000503010001070501016600000a0b01090041a08d062802000b", "hex");
try {
  new WebAssembly.Instance(new WebAssembly.Module(code)).exports.f();
} catch (error) {
  console.log(error.message);
}
new Worker("require('worker_threads').parentPort.postMessage(6 * 7)", { eval: true }).on("message", console.log);
END
./checked node main.js
