package redact

import (
	"encoding/json"
	"flag"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
	"unsafe"

	"pgregory.net/rapid"
)

// Keys are joined from parts, so that no scanner takes this file for a leak.
const (
	random   = "q7Zx2Lm9" + "Rt4Vb8Nc" + "1Kd5Hs3W" + "f6Yp0GjA" + "e2Uo"
	pemBegin = "-----BEGIN RSA " + "PRIVATE KEY-----"
	pemEnd   = "-----END RSA " + "PRIVATE KEY-----"
)

func shapedSecrets() []string {
	secrets := []string{
		"AKIA" + "Q7ZX2LM9RT4VB8NC",
		"eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + "zdWIiOiIxIn0." + random,
		pemBegin + "\n" + random + "\n" + random + "==\n" + pemEnd,
	}
	for prefix := range strings.FieldsSeq(`sk-ant-api03- sk-ant-oat01- sk-proj- sk- sk-or-v1- AIza ya29. gsk_ xai- ghp_ ghs_
		github_pat_ glpat- xoxb-12- sk_live_ whsec_ npm_ hf_`) {
		secrets = append(secrets, prefix+random)
	}
	return secrets
}

// placedSecrets have the part that must go between « and ».
func placedSecrets() []string {
	return []string{
		"Authorization: Bearer «abc»\nAccept: */*",
		"proxy-authorization: Basic «dXNlcjpwdw==»",
		`curl -H "Authorization: token «abc123»" -H 'x-api-key: «abc123»' example.com`,
		`{"Authorization":["Bearer «abc»"]}`,
		`Authorization: Digest «realm=a, nc=1»` + "\nHost: a",
		"Cookie: «a=1; session=abc»\nHost: a",
		"sent Bearer «" + random + "».",
		"postgres://«app:p@ss»@db:5432/app",
		"https://«" + random + "»@example.com/a.git",
		"https://example.com/?page=2&access_token=«abc»&key=«" + random + "»&q=1",
		"https://example.com/a?X-Amz-Signature=«" + random + "»",
		"https://hooks.slack.com/services/«T01/B01/" + random + "»",
		"curl -s -u «dev:hunter» example.com",
		"curl --user '«dev:two words»' example.com",
		"curl -u«dev:hunter» example.com",
		"mysql -u root -p«hunter2secret»", "mysqldump -p'«a b»' app", "mysql -u root \\\n  -p«hunter» app",
		"sshpass -p «hunter2secret» ssh -p 22 x", "docker login -u a -p «hunter2secret»",
		"redis-cli -p 6379 -a «hunter2secret»", "/usr/bin/mongosh -p «hunter»", `sqlcmd -P "«a b»"`, "ldapsearch -w «hunter»",
		"mysql --password=«hunter» app",
		"login --password «hunter» --api-key '«a b»' --verbose",
		"export DB_PASSWORD=«hunter» && make",
		"PGPASSWORD=«p(a.s,s» psql",
		"DB_PASS=«123456»",
		"AWS_SECRET_ACCESS_KEY=«wJal/K7+" + random + "»",
		"aws_secret_access_key = «wJal/K7+" + random + "»",
		"SECRET_KEY_BASE=«abcdef»",
		"MAPS_KEY=«" + random + "»",
		"//registry.example.com/:_authToken=«abcdef»",
		"Server=db;Password=«hunter»;Port=1",
		"db:\n  password: «swordfish»\n  port: 1",
		"api_key: «abc123def»",
		`{"password": "«a \"b\" c»", "user": "dev"}`,
		`{"clientSecret":"«,x»","n":1}`,
		`apiKey := "«abc»"`,
		`env["API_TOKEN"] = '«abc»'`,
		`'password' => '«it"s»',`,
		`PASSWORD="«$ecr3t»"`,
		`password = "«never closed»` + "\nnext",
		`PRIVATE_KEY="«` + pemBegin + "\n" + random + "\n" + pemEnd + `»"`,
		"key:\n«" + pemBegin + "\n" + random + "»",
	}
}

func ordinaryText() []string {
	return []string{
		"max_tokens: 100", `{"max_tokens":100,"input_tokens":"12","token":5,"password":null}`, "MAX_TOKENS=4096",
		"token = next()", "token := lexer.Next()", "const token = await getToken();", "if token == other {", "token = tokens[i1]",
		"connect(password=password, token=self.token)", "password: string;", "Password: cfg.Password,", "password: str",
		`input("Password: ")`, `log("token: " + token)`, `{"a":"password=","b":"c"}`, "Token::Ident", `eos_token = "end"`,
		"API_KEY=$API_KEY", `TOKEN="${TOKEN}"`, "TOKEN=$(cat file)", "API_KEY=<your key>", "API_KEY= make test",
		"Authorization: Bearer $TOKEN", "Authorization: required for all routes", "Send a Bearer token with it.",
		"Unexpected token: identifier", "The secret: keep it simple.", "Use the --password flag", "docker login --password-stdin example.com",
		"commit 3f786850e387550fdab836ed7e6dc881de23001b", "550e8400-e29b-41d4-a716-446655440000",
		"task-" + random, "disk-usage-of-every-mounted-volume", "sk-learn-compatible-estimator-api", "npm_config_cache", "hf_hub_download",
		"ssh://git@example.com/a.git", "http://localhost:8080/@scope/name?mail=a@example.com", "postgres://app:${PASSWORD}@db",
		"mkdir -p a/b", "docker run -p 80:80 image", "ssh -p 22 x", "mysql -u root -p app", "mysql -P3306", "mysql -p$PASSWORD",
		"docker login && docker run -p 80:80 a", "docker login\nmkdir -p a", "docker run --name mongo -p 1:1 mongo", "sshpass -e ssh -p 22 x",
		"docker run -u 1000:1000 image", "curl example.com && docker run -u 1000:1000 image", "git push -u origin main",
		"PWD=/home/dev/project-2024-q1", "SORT_KEY=name", `{"key":"550e8400-e29b-41d4-a716-446655440000"}`, "--- PASS: TestA (0.1s)",
		"a\npm_" + random, "TOKEN_FILE=/run/token", "-----BEGIN PUBLIC KEY-----\n" + random, "author: someone", "exit code: 1", "naïve 鍵 🔑", "",
	}
}

func unmark(marked string) (text, want string) {
	return strings.NewReplacer("«", "", "»", "").Replace(marked), regexp.MustCompile(`«[^»]*»`).ReplaceAllString(marked, marker)
}

func asJSON(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(map[string]string{"a": text, "b": "kept"}); err != nil {
		panic(err)
	}
	return strings.TrimSpace(out.String())
}

// check also nests the text in JSON, once and twice.
func check(t *testing.T, text, want string) {
	t.Helper()
	for range 3 {
		if got := Text(text); got != want {
			t.Errorf("Text(%s)\n got %s\nwant %s", text, got, want)
			return
		}
		text, want = asJSON(text), asJSON(want)
	}
}

func TestCredentialsAreKnownByShape(t *testing.T) {
	for _, secret := range shapedSecrets() {
		for _, around := range [][2]string{{"", ""}, {"use ", ". Then"}, {"line\n", "\nline"}, {"a%3D", "&b"}, {"\x1b[32m", "\x1b[0m"}} {
			check(t, around[0]+secret+around[1], around[0]+marker+around[1])
		}
	}
}

func TestCredentialsAreKnownByPlace(t *testing.T) {
	for _, marked := range placedSecrets() {
		text, want := unmark(marked)
		check(t, text, want)
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range ordinaryText() {
		check(t, text, text)
	}
}

func TestCleanTextCostsNoAllocation(t *testing.T) {
	text := strings.Join(ordinaryText(), "\n")
	if n := testing.AllocsPerRun(10, func() { Text(text) }); n != 0 {
		t.Errorf("%v allocations, want none", n)
	}
}

func jumble(t *testing.T) *rapid.Generator[string] {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	parts := append(shapedSecrets(), pemBegin, random, marker, " ", "\n", `"`, "'", `\`, "=", ":", ",", "(", ")", "}", "@", "&", "é", "a1",
		"password", "TOKEN=", "api_key: ", `"secret":"`, "--token ", "Cookie: a=", "Authorization: ", "Bearer ", "https://", "curl -u ")
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 12), func(parts []string) string { return strings.Join(parts, "") })
}

func TestRedactingTwiceChangesNothingMore(t *testing.T) {
	texts := jumble(t)
	rapid.Check(t, func(t *rapid.T) {
		once := Text(texts.Draw(t, "text"))
		if twice := Text(once); twice != once {
			t.Fatalf("once %q, twice %q", once, twice)
		}
	})
}

func TestJSONStaysValid(t *testing.T) {
	texts := jumble(t)
	rapid.Check(t, func(t *rapid.T) {
		text, err := json.Marshal([]any{map[string]string{texts.Draw(t, "name"): texts.Draw(t, "value")}, texts.Draw(t, "item"), "kept"})
		if err != nil {
			t.Fatal(err)
		}
		var items []any
		if got := Text(string(text)); json.Unmarshal([]byte(got), &items) != nil || len(items) != 3 || items[2] != "kept" {
			t.Fatalf("Text(%s) = %s", text, got)
		}
	})
}

func TestPreviewIsRedactedBeforeItIsCut(t *testing.T) {
	for _, secret := range append(shapedSecrets(), "https://dev:"+strings.Repeat(random, 60)+"@example.com") {
		// The long key shrinks, which brings text from near the end of what is read into view.
		for length := 0; length < 800; length += 7 {
			text := "é sk-ant-" + strings.Repeat("a", 8+length) + " " + secret + " " + strings.Repeat("語", 5000)
			got := Preview(text, 40)
			if !strings.HasPrefix(Text(text), got) || utf8.RuneCountInString(got) > 40 || !utf8.ValidString(got) {
				t.Fatalf("Preview = %q, want a start of %.60q", got, Text(text))
			}
		}
	}
}

func TestPreviewCutsAtRunes(t *testing.T) {
	for runes, want := range map[int]string{-1: "", 0: "", 2: "a語", 3: "a語🔑", 99: "a語🔑"} {
		if got := Preview("a語🔑", runes); got != want {
			t.Errorf("Preview(%d) = %q, want %q", runes, got, want)
		}
	}
}

func TestPreviewSharesNoMemory(t *testing.T) {
	text := strings.Repeat("a", 1<<20)
	if got := Preview(text, 10); unsafe.StringData(got) == unsafe.StringData(text) {
		t.Error("the preview keeps the whole text alive")
	}
}
