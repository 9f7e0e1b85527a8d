// Usage: node with_ajv.js SCHEMAS STREAM...
// Prints how many records are valid. SCHEMAS holds a schema for each type, which is compiled when that type is first met.
const fs = require("node:fs");
const Ajv = require("ajv/dist/2020");

const [schemaFile, ...streams] = process.argv.slice(2);
const schemas = JSON.parse(fs.readFileSync(schemaFile, "utf8"));
const ajv = new Ajv({ strict: false, validateSchema: false, meta: false });
const validators = {};
const buffer = Buffer.allocUnsafe(1 << 20);
let valid = 0;

for (const stream of streams) {
  const file = fs.openSync(stream);
  for (let held = 0, size; (size = fs.readSync(file, buffer, held, buffer.length - held)); ) {
    const block = buffer.subarray(0, held + size);
    let start = 0;
    for (let end; (end = block.indexOf(10, start)) >= 0; start = end + 1) {
      const record = JSON.parse(block.toString("utf8", start, end));
      valid += (validators[record.type] ??= ajv.compile(schemas[record.type]))(record);
    }
    held = block.copy(buffer, 0, start);
  }
  fs.closeSync(file);
}
console.log(valid);
