// Reads {schemas, cases: [[schemaId, instance], ...]} on stdin and prints ajv's verdict on each case.
const { readFileSync } = require("node:fs");
const Ajv = require("ajv/dist/2020");

const { schemas, cases } = JSON.parse(readFileSync(0, "utf8"));
const ajv = new Ajv({ strict: true, schemas });
console.log(JSON.stringify(cases.map(([id, instance]) => ajv.validate(id, instance))));
