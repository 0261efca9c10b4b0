package remote

import "testing"

func TestAttachKeepsTheProvidersText(t *testing.T) {
	object := []byte("\r\n{ \"n\": 1.10, \"o\": {} }\r\n")
	if got := string(Attach(object, "_more", Array[int](nil))); got != `{ "n": 1.10, "o": {} ,"_more":[]}` {
		t.Error(got)
	}
}
