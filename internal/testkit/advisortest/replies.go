package advisortest

import (
	"encoding/json"
	"net/http"
)

type object = map[string]any

// Answer is a well-formed message with a confidence of 0.8.
func Answer(verdict, reasoning, fix string) string {
	message, _ := json.Marshal(object{"verdict": verdict, "confidence": 0.8, "reasoning": reasoning, "fix": fix}) // These always encode.
	return string(message)
}

// Advise replies with that verdict.
func Advise(verdict string) http.HandlerFunc {
	return Say(Answer(verdict, "The value reaches the query unchecked.", "Use a parameter."))
}

// Say replies with a finished message.
func Say(content string) http.HandlerFunc { return Complete(object{"content": content}, "stop") }

// Complete replies with a chat completion that has those fields in its message.
func Complete(message map[string]any, finishReason string) http.HandlerFunc {
	message["role"] = "assistant"
	return send(http.StatusOK, object{
		"id": "chatcmpl-1", "object": "chat.completion", "model": Model,
		"choices": []object{{"index": 0, "message": message, "finish_reason": finishReason}},
	})
}

// Fail replies with an error. OpenAI's codes are text, llama.cpp's numbers and Ollama's null. Headers come in pairs.
func Fail(status int, code any, message string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		send(status, object{"error": object{"message": message, "type": "api_error", "code": code}})(w, r)
	}
}

// After holds a reply back until release is closed. With nil, it waits until the client gives up.
func After(release <-chan struct{}, reply http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			reply(w, r)
		case <-r.Context().Done():
		}
	}
}

// Silence never replies.
func Silence() http.HandlerFunc { return After(nil, nil) }

func send(status int, body object) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
}
