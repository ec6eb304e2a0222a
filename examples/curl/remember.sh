#!/bin/sh
# Add, search, and get a block for a prompt. Needs `loci serve`, and its key in LOCI_API_KEY.
set -eu

post() {
	curl --silent --show-error --fail-with-body "${LOCI_URL:-http://127.0.0.1:8765}$1" \
		--header "Authorization: Token $LOCI_API_KEY" --header "Content-Type: application/json" --data "$2"
	echo
}

post /v3/memories/add/ '{"user_id": "ana", "messages": [{"role": "user", "content": "I am allergic to sesame."}]}'
post /v3/memories/search/ '{"query": "Do I have any food allergies?", "filters": {"user_id": "ana"}, "fields": ["memory", "score"]}'
post /v3/memories/context/ '{"query": "Do I have any food allergies?", "filters": {"user_id": "ana"}, "tokens": 500}'
