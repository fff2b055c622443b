package scrub_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/internal/scrub"
)

// assertScrubbed checks that exactly the «marked» parts of each text are replaced, and that a second pass finds nothing.
func assertScrubbed(t *testing.T, opts scrub.Options, markedTexts ...string) {
	t.Helper()
	for _, marked := range markedTexts {
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		expected := regexp.MustCompile(`(?s)«.*?»`).ReplaceAllLiteralString(marked, placeholder)
		if actual := scrub.New(opts).Text(text); actual != expected {
			t.Errorf("expected %q\n  actual %q", expected, actual)
		} else if second := scrub.New(opts).Text(actual); second != actual {
			t.Errorf("a second pass changed %q to %q", actual, second)
		}
	}
}

func TestAssignedValuesAreReplaced(t *testing.T) {
	assertScrubbed(t, scrub.Options{},
		"db:\n  password: «Hunter2Hunter2!x»\n  user: app\nLog in with «Hunter2Hunter2!x».",
		"password: «abc»\r\nsecret: «s3cr3t» # rotated\ntoken: «abc123»\napi_key: '«it is me»'",
		"  - DB_PASSWORD=«pw»\n  POSTGRES_PASSWORD: «postgres»\n",
		"{user: app, password: «hunter2», port: 5432}",
		"config.yml:12:  password: «letmein»\n    13\tpassword: «secret»\n+ password: «swordfish»",
		"[db]\npassword = \"«Tr0ub4dor&3»\"\nclient_secret = '«abc»'\npassphrase = \"\"\"«open sesame»\"\"\"",
		"[client]\npassword = «swordfish»\nspring.datasource.password=«tiger»\n",
		`{"user":"app","password":"«p\"w»","apiKey": "«k1»", "db": {"password": «123456»}}`,
		`"{\"password\":\"«hunter2»\",\"user\":\"app\"}"`,
		`"Authorization": "Bearer «7Hq2Lp9Xw4Rt»"`+"\nAuthorization: Basic «YWRhOmh1bnRlcjI»",
		"export API_KEY=«abc» && PGPASSWORD='«a b»' psql; DB_PASS=«x1y»",
		"host=db password=«tiger» user=app\nServer=db;Password=«p@ss»;User=app",
		"mysql --password=«tiger» --token «abc123» db",
		"https://h.test/?access_token=«abc»&page=2 redis://«:tiger»@h.test",
		`os.environ["API_KEY"] = "«abc»"; $c = ['password' => '«tiger»']; password := "«tiger»"`,
		"the password: «Hunter2!» was rejected",
		"password: «xK9(m2#Lp»\npassword: «it's9Qx»\npassword:«Hunter2Hunter2»",
		`password: "«Hunter2Hu»`,
		`<add key="Password" value="«swordfish»" /> A swordfish is a fish.`,
		"STRIPE_KEY=«hunter2hunter2» API_KEY_STAGING=«hunter3hunter3» COSMOS_PRIMARY_KEY=«hunter4hunter4»",
		"PASSWORD=«correct-horse-battery»\nIt is «correct-horse-battery»",
		"SMTP_PASSWORD=«qzvkxjwpfhgmtbrd»\nIt is «qzvkxjwpfhgmtbrd»",
	)
}

func TestUnquotedValuesAreReplacedToTheEndOfTheLine(t *testing.T) {
	assertScrubbed(t, scrub.Options{},
		"db:\n  password: «correct horse battery staple»\n  user: app\nLog in with «correct horse battery staple».",
		"password: «open sesame» # rotated\r\nclient_secret: «the quick brown fox»  \r\npassphrase: «this is my secret»",
		"password: «Tr0ub4dor & 3 horses!»\nsecret: «it's one, two, three»\npassword: «I like 2 eat pie»",
		"[db]\npassword = «salt and pepper» ; old\nspring.datasource.password=«blue green red»\n",
		"SMTP_PASSWORD=«qzvk xjwp fhgm tbrd»\nexport API_KEY=«one two»\n# DB_PASS=«Hunter2 was here»",
		"  - DB_PASSWORD=«blue green»\n  - \"JWT_SECRET=«red yellow»\"\n",
		"config.yml:12:  password: «blue green»\n    13\tpassword: «red yellow»\n+password: «cyan pink»\n.env:PASSWORD=«gray teal»",
		`{"text":"user: app\npassword: «blue green»\nsecret: «red yellow»","ok":true}`,
		"password: «Hunter2! (since March)»\nI tried «Hunter2!» twice.",
		"password: «grüne Äpfel schmecken»",
	)
}

func TestYAMLBlockScalarsAreReplaced(t *testing.T) {
	assertScrubbed(t, scrub.Options{},
		"db:\n  password: |\n    «correct horse battery staple»\n  user: app\n",
		"secret: >-\r\n  «blue green\r\n  red yellow»\r\nuser: app",
		"- api_key: |-\n    «hunter2»\n  user: app",
		"  password: |\n  user: app\n  secret: |\n    ${SECRET}\n",
	)
}

func TestACommandAfterAnAssignmentIsKept(t *testing.T) {
	assertScrubbed(t, scrub.Options{},
		"PGPASSWORD=«tiger» psql app\nAPI_KEY=«abc» npm test\nDB_PASSWORD=«pw» ./migrate\nAPI_KEY=«abc» deploy --prod",
		"PASSWORD=«tiger» USER=app start\nexport API_KEY=«abc»; deploy\nexport API_KEY=«abc» && deploy",
	)
}

func TestOrdinaryWordsAreReplacedOnlyInTheirAssignment(t *testing.T) {
	assertScrubbed(t, scrub.Options{},
		"CACHE_KEY=dependencies\nPOSTGRES_PASSWORD=«postgres»\nInstall the dependencies, then start postgres.",
		"PRIMARY_KEY=customer_id AUTH_PROVIDER=keycloak-eu-west-1 SESSION_KEY=user_session PRIMARY_KEY=order2024id",
		"API_KEY=«development_only» JWT_SECRET=«changeMeLater»; development_only and changeMeLater are identifiers",
		"password = \"«postgres»\" means postgres, \"postgres\" and postgres://«app:postgres»@db",
		"DB_PASSWORD=«MyPassword7fK2mQ9x»\nPassword",
	)
	assertScrubbed(t, scrub.Options{Env: []string{"POSTGRES_PASSWORD=postgres", "CACHE_KEY=dependencies", "AUTH_PROVIDER=auth0-production-eu", "API_KEY=sk-my-test-key"}},
		"POSTGRES_PASSWORD=«postgres» starts postgres with its dependencies and auth0-production-eu, using «sk-my-test-key» and «cG9zdGdyZXM=»",
	)
}

func TestCodeAndProseAreUnchanged(t *testing.T) {
	assertScrubbed(t, scrub.Options{},
		"interface User {\n  password: string\n  token?: string;\n  apiKey: string|null\n  secret: Secret\n}",
		"const client = new Client({\n  apiKey: process.env.OPENAI_API_KEY,\n  password: config.password\n});",
		"login(apiKey: string): void;\nlet credentials: OAuthCredentials;\nkey0 = 305419896\napiKey: Type.Optional(Type.String({\n",
		"self.password = password\npassword = db_password\ntoken = next_word\nconnect(user=user, password=pw, token=token)",
		"password = getpass()\nsecret = os.environ['X']\ntoken := lexer.Next()\nsecret = args[0]\nconst token = await fetch(url)",
		"if token == other || password != \"\" {\n\treturn Config{Token: token, Password: &value}\n}",
		`input("Password: ") + "token=" + token + "&x"; printf("password: %s\n", p)`,
		"password: ${DB_PASSWORD}\ntoken: {{ .Token }}\nAPI_KEY=<your-key> API_KEY=$KEY_2 PASSWORD=*** PASSWORD= make",
		"password:\n  type: string\nuse_password: true\nREQUIRE_PASSWORD=1\npassword: \"\"\nprivate_key: ./keys/server.pem",
		"Enter your password: then press enter. The secret: it works. Pass --api-key to override it.",
		"password: string | null\npassword: str = Field(min_length=8)\npassword: pw, user: name\napiKey: options.apiKey ?? fallback,",
		"password = await prompt\nsecret = prefix + suffix\npassword = first if ok else second\npassword = password or default\napi_key = config.key as string",
		"Args:\n    password: The login of the account.\n    api_key: your API key\n    secret: shared secret for signing",
		"- password: must have 8 characters\nerror: password: authentication failed\ntoken: unexpected end of input\nPassword: Sorry, try again.",
		"--- PASS: TestHTTP2FramesX9 (0.00s)\npass: 12, fail: 0\nmax_tokens: 4096\ntoken: 5",
		`<li key={item.id}> {"key": "PROJ-1234", "token": "the", "eos_token": "</s>"} token::Kind vault-secret:latest`,
	)
}

func TestValuesUnderSecretKeysAndFlagsAreReplaced(t *testing.T) {
	recording := newTranscript(`{"args":{"password":"postgres","database":"postgres","db":{"password":4711},"key":"ArrowDown"}}`)
	recording.Argv = []string{"--api-key", "tiger", "-p", "a tiger"}
	actual := scrub.New(scrub.Options{}).Transcript(recording)
	expected := []string{"--api-key", placeholder, "-p", "a tiger",
		`{"args":{"password":"` + placeholder + `","database":"postgres","db":{"password":"` + placeholder + `"},"key":"ArrowDown"}}`}
	if diff := cmp.Diff(expected, append(actual.Argv, getLines(actual)...)); diff != "" {
		t.Error(diff)
	}
}
