package e2e

import (
	"fmt"
	"os"
	"testing"

	. "tidemark/internal/testenv"
)

func TestFormatsAreChosenInABrowser(t *testing.T) {
	w := fakeWorld(t)
	topic, s := w.sampleTopic("int/msgpack", "session-window/protobuf-plain"), w.site()
	b := signedIn(t, s)
	b.Open(s.base + "/log?topic=" + topic)
	b.Press("Choose formats")
	source, err := os.ReadFile(root + "internal/serde/serdetest/testdata/shop.proto")
	Check(t, err)
	b.Eval(fmt.Sprintf(`(form => {
		form.key_wrapper.value = "session-window"; form.value_encoding.value = "protobuf"
		const chosen = new DataTransfer(); chosen.items.add(new File([%q], "shop.proto")); form.descriptor.files = chosen.files
	})(document.querySelector("main form"))`, source))
	b.Press("Save for everybody")
	b.Await("Say which message it is: shop.Key, shop.Order")

	b.Type("value", "Order") // the file is not chosen again
	b.Enter()
	Contains(t, b.Text(), "not saved", `"window_end":"2026-01-01T00:01:30.5Z"`, `"total":40.50`, "does not fit the chosen format")
	b.Shoot("formats")
	b.Press("Save for everybody")
	Contains(t, b.Text(), "Keys are read as session-window and values as protobuf:shop.Order, as "+oncall.Name+" chose", `"total":40.50`)
	b.Shoot("formats-log")
	b.Follow("#at-0-1 a")
	b.Press("Raw bytes")
	Contains(t, b.Text(), "Nothing is decoded here", "08 b4 09")

	b.Press("Choose formats")
	Contains(t, b.Text(), "Protobuf is read with shop.proto", `"total":40.50`)
	b.Eval(`document.querySelectorAll("main select").forEach(select => select.value = "")`)
	b.Press("Save for everybody")
	lacks(t, b.Text(), "Keys are read as")
}
