// Compiles WGSL files with Tint, Chromium's compiler. Unlike naga, it checks that barriers are in uniform control flow.
import { readFileSync } from "node:fs";
import process from "node:process";
import { create } from "webgpu";

const gpu = create(["backend=null"]);
const device = await (await gpu.requestAdapter()).requestDevice();
const paths = process.argv.slice(2);
let refused = 0;
for (const path of paths) {
  device.pushErrorScope("validation");
  device.createShaderModule({ code: readFileSync(path, "utf8") });
  const error = await device.popErrorScope();
  if (error) {
    refused += 1;
    process.stderr.write(`Tint: ${path}: ${error.message}\n`);
  }
}
process.stdout.write(`Tint: ${paths.length - refused} of ${paths.length} shaders compiled\n`);
process.exit(refused > 0 || paths.length === 0 ? 1 : 0);
