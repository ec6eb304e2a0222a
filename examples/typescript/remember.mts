// Mem0's own client, on loci. Needs `npm install mem0ai`, `loci serve`, and its key in LOCI_API_KEY.
// Run it with MEM0_TELEMETRY=false, or the client reports to Mem0 whatever its host.
import { MemoryClient } from "mem0ai";

const memory = new MemoryClient({
  apiKey: process.env.LOCI_API_KEY!,
  host: process.env.LOCI_URL ?? "http://127.0.0.1:8765",
});

await memory.add(
  [
    { role: "user", content: "I'm allergic to sesame, and I just moved to Porto." },
    { role: "assistant", content: "Welcome to Portugal!" },
  ],
  { userId: "ana" },
);

// There is no need to wait: what was added is already searchable.
const { results } = await memory.search("Do I have any food allergies?", { filters: { user_id: "ana" } });
for (const hit of results) console.log(hit.score?.toFixed(2), hit.memory);
