package text

import (
	"reflect"
	"strings"
	"testing"

	"github.com/loci/loci/memory"
)

// random is the body of made-up keys, which are put together here so that no scanner takes them for real ones.
const random = "Zq7Lm2Xv9Rt4Kb8Nc3Wd6Hf1Jg5Ps0Ty"

func TestMaskChangesOnlyTheSecret(t *testing.T) {
	pem := "-----BEGIN RSA PRIVATE" + " KEY-----\n" + random + random + "\nAb==\n-----END RSA PRIVATE KEY-----"
	cases := []string{ // the secret is between « and »
		"deploy with postgres://app:«not-a-real-pass»@db.example/prod", "redis://:«p@ss/w0rd»@cache:6379/0", "https://bob:«s3cret»@git.example.com/a@b",
		"Authorization: Bearer «" + random + "»", `-H "Authorization: Basic «dXNlcjpwYXNz»"`, `{"Authorization": "Bearer «abc123def456»"}`, "use bearer «" + random + "».",
		"password=«hunter2»", "DB_PASSWORD=«swordfish»\nPORT=1", `{"api_key": "«abc123def»", "n": 1}`, `{\"password\": \"«hunter2»\"}`, "secret: «9f8e7d6c5b4a»",
		"password: «swordfish»", "password = '«correct horse battery»'", "Server=db;Pwd=«p4ss!»;User=sa", "?user=a&token=«" + random + "»&x=1", "export PGPASSWORD=«s3cr3t» && psql",
		"aws_secret_access_key = «" + random + "/+aB3dEf»", "clientSecret: '«" + random + "»',", "X-Api-Key: «" + random + "»", "**Password:** «Tr0ub4dor&3»",
		"login --password «hunter2» now", "curl -u ana:«hunter2» https://example.com", "mysql -uroot -p«hunter2» shop", "api_key=«550e8400-e29b-41d4-a716-446655440000»",
		"my password is «hunter2».", "My password is «swordfish»", "the wifi password is «Sunny!Day9», thanks", `my password is "«open sesame»"`, "My API key is «" + random + "»",
		"the password for the staging db is «x9$kLm2»", "I changed my password to «Winter2024!»", "the password is «correct-horse-battery» for now",
		"我的密码是«abc123456»，别告诉别人", "密码：«Xy9!kk20»", "数据库密码为 «swordfish»。", "我的API key是«" + random + "»",
		"key:\n«" + pem + "»\ndone", `"«` + strings.ReplaceAll(pem, "\n", `\n`) + `»\n"`, "«-----BEGIN PRIVATE" + " KEY-----\n" + random + "»\nis all I have",
		"jwt «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + random + "».", "«AKIA" + "Z7Q2M4X9R3T8K6B1»", "https://hooks.slack.com/services/«T0AAAAAAA/B0BBBBBBB/" + random + "»",
		"key «loci_" + strings.Repeat("ABCDEFGHIJKLM", 2) + "»", "«123456789:AA" + random + "x»", `line\n«ghp_` + random + "»",
	}
	for _, prefix := range strings.Fields("sk- sk-proj- sk-ant-api03- sk_live_ rk_live_ ghp_ github_pat_11A_ glpat- xoxb-123-456- hf_ m0- loci_ AIzaSyA gsk_ npm_ ya29. whsec_") {
		cases = append(cases, "use «"+prefix+random+"», then", "用«"+prefix+random+"»吧")
	}
	for _, c := range cases {
		before, rest, _ := strings.Cut(c, "«")
		secret, after, _ := strings.Cut(rest, "»")
		want := before + Redacted + after
		if got, n := Mask(before + secret + after); got != want || n != 1 {
			t.Errorf("Mask(%q) = %q, %d", c, got, n)
		}
		if again, n := Mask(want); again != want || n != 0 {
			t.Errorf("masking %q again gave %q", want, again)
		}
	}
}

func TestMaskLeavesOrdinaryText(t *testing.T) {
	for _, s := range []string{
		"commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b", "id 550e8400-e29b-41d4-a716-446655440000", "booking ZFA04Y, paid with credit_card_4421486",
		"password = request.form['password']", "password = get_password()", "def login(user, password: str):", "connect(password=password, token=token)", "password: string;",
		`password = input("Password: ")`, `api_key = os.environ["OPENAI_API_KEY"]`, "apiKey: process.env.API_KEY,", "if password == other:", "token = lexer.next",
		"PASSWORD=${DB_PASSWORD}", "password=$PASS", "API_KEY=your-api-key-here", `"api_key": "<your key>"`, "password: ********", "token: {{ secrets.TOKEN }}", `password=""`,
		"postgres://user:password@localhost/db", "postgres://app:${PW}@db/x", "http://localhost:8080/users/a@b.com", "ssh://git@example.com:22/x", "Authorization: Bearer <token>",
		"Authorization: Bearer YOUR_TOKEN", "Bearer authentication is common", "basic understanding", "max_tokens=4096", "token: 12345", "next_page_token=abc123def456",
		"sk-learn-pipeline-with-many-steps", "loci_search_duration_seconds_bucket", "hf_hub_download_with_retries", "sk-xxxxxxxxxxxxxxxxxxxxxxxx", "task-" + random,
		"my password is wrong", "My password is too short.", "the password is required", "I forgot my password", "Password: must be 8 characters", "the secret is love",
		"My secret: practice", "password is 8-20 characters", "我的密码是什么", "密码是8位的", "PWD=/home/ana", "password: required", `"password": "Password is required"`,
		`"-----BEGIN PRIVATE KEY-----\n" + body + "\n-----END PRIVATE KEY-----"`, "mysql -p shop", "the token is base64-encoded", "密码是SHA256加密的", "docker run -u 1000:1000 app",
		"https://img.example/cat.jpg?token=eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + random,
	} {
		if got, n := Mask(s); got != s || n != 0 {
			t.Errorf("Mask(%q) = %q", s, got)
		}
	}
}

func TestMaskValue(t *testing.T) {
	build := func(password, url, key string) memory.Metadata {
		return memory.Metadata{
			"password": password, "token": "USDC", "max_tokens": 5, "none": nil, "secret": true, "api_key_env": "OPENAI_API_KEY",
			"deep": []any{map[string]any{"dsn": "postgres://a:" + url + "@db/x"}, map[string]string{"apiKey": key}},
		}
	}
	given := build("swordfish", "hunter2", "abcd1234")
	got, n := MaskValue(given)
	if want := build(Redacted, Redacted, Redacted); !reflect.DeepEqual(got, want) || n != 3 {
		t.Errorf("got %v, %d", got, n)
	}
	if !reflect.DeepEqual(given, build("swordfish", "hunter2", "abcd1234")) {
		t.Error("the caller's value was changed")
	}
	if _, n := MaskValue(got); n != 0 {
		t.Errorf("a second pass masked %d more", n)
	}
}
