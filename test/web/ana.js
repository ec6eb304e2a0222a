// The example chat, and the facts that a model might draw from it.

import { example } from './rig.js';

const FACTS = [
  ['allergic to sesame.', 'Ana is vegetarian and allergic to sesame', 'health'],
  ['sister Inês', 'Ana’s sister Inês loves spicy food', 'family'],
  ['half marathon', 'Ana signed up for a half marathon in October 2025', 'sports'],
  ['knee aches', 'Ana’s left knee aches when she runs on hills', 'health'],
  ['moved to Porto', 'Ana moved from Ghent to Porto in the week of 12 May 2025', 'personal_details', '2025-05-12'],
  ['data engineer', 'Ana starts as a data engineer at Tern Labs on 2 June 2025', 'professional_details', '2025-06-02'],
  ['cat Miso', 'Ana has a cat called Miso', 'family'],
  ['Piranesi', 'Ana loved Piranesi and dislikes crime novels', 'entertainment'],
  ['physio cleared', 'A physiotherapist cleared Ana’s knee on 2 July 2025, and she now runs 14 km', 'health', '2025-07-02', 'knee aches'],
];

export function drawFacts({ messages, known = [] }) {
  return messages.filter(({ role }) => role === 'user').flatMap(({ n, text: said }) =>
    FACTS.filter(([cue]) => said.includes(cue)).map(([, text, category, date, replaces]) => ({
      text, date, sources: [n], categories: [category],
      supersedes: known.filter((fact) => replaces && fact.text.includes(replaces)).map((fact) => fact.n),
    })));
}

/** Adds the chat a day at a time, and the example run. */
export async function addExamples(loci) {
  const chat = example('chat.json');
  for (const day of new Set(chat.map(({ timestamp }) => timestamp.slice(0, 10)))) {
    await loci.add({ user_id: 'ana', messages: chat.filter(({ timestamp }) => timestamp.startsWith(day)) });
  }
  await loci.add({ agent_id: 'deployer', run_id: 'r1', memory_type: 'procedural_memory', messages: example('run.json') });
}
