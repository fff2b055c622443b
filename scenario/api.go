package scenario

import "cmp"

// Values of [Model.API], under pi's own names.
const (
	APICompletions = "openai-completions"
	APIAnthropic   = "anthropic-messages"
	APIResponses   = "openai-responses"
	APICodex       = "openai-codex-responses"
	APIGoogle      = "google-generative-ai"
)

// APIs lists the values of [Model.API].
var APIs = []string{APICompletions, APIAnthropic, APIResponses, APICodex, APIGoogle}

// GetDefaultAPI returns the API that pi uses for every model of a built-in provider, and true.
// For any other provider, and for one whose API is not in [APIs], it returns [APICompletions] and false.
func GetDefaultAPI(provider string) (api string, isBuiltIn bool) {
	switch provider {
	case "anthropic", "minimax", "minimax-cn", "vercel-ai-gateway":
		return APIAnthropic, true
	case "openai", "xai", "meta":
		return APIResponses, true
	case "openai-codex":
		return APICodex, true
	case "google":
		return APIGoogle, true
	case "ant-ling", "baseten", "cerebras", "cloudflare-workers-ai", "deepseek", "groq", "huggingface", "kimi-coding",
		"moonshotai", "moonshotai-cn", "nvidia", "together", "xiaomi", "zai", "zai-coding-cn":
		return APICompletions, true
	}
	return APICompletions, false
}

// WithAPI returns a copy of the scenario in which each model without an API of its own has api.
func (s Scenario) WithAPI(api string) *Scenario {
	s.Models = s.getModels()
	for i := range s.Models {
		s.Models[i].API = cmp.Or(s.Models[i].API, api)
	}
	return &s
}
