package cursor

import (
	"strconv"
	"testing"
)

func TestRepeatsAreToldApartAmong10000Prompts(t *testing.T) {
	var conversation teller
	first := conversation.prompt("0").ID
	for i := 1; i < 9_999; i++ {
		conversation.prompt(strconv.Itoa(i))
	}
	if conversation.prompt("0").ID == first {
		t.Error("the 10,000th prompt is taken for the first")
	}
	conversation.prompt("another")
	if conversation.prompt("one too many"); len(conversation.Prompts) != 1 {
		t.Errorf("%d prompts are remembered", len(conversation.Prompts))
	}
}
