// Appends each line of stdin to DIR/s.jsonl, and answers with the count or the errno's name.
const fs = require("node:fs");
const readline = require("node:readline");

async function main(root, style) {
  fs.mkdirSync(root, { recursive: true });
  const file = await fs.promises.open(`${root}/s.jsonl`, "a", 0o600);
  console.log("ready");
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const bytes = Buffer.from(`${line}\n`);
    try {
      console.log(String(style === "sync" ? fs.writeSync(file.fd, bytes) : (await file.write(bytes)).bytesWritten));
    } catch (error) {
      console.log(error.code);
    }
  }
}

main(...process.argv.slice(2));
