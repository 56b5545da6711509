package cli

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"tidemark/internal/api"
	"tidemark/offsets/record"
)

var lineBreaksAndTabs = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

// recordRow prints a record as one line, with tabs between its cells. The last says what is wrong with its key or value.
func recordRow(r *api.Record) string {
	key, keyFault := recordCell("key", r.Key, r.KeyFormat, r.KeyError)
	value, valueFault := recordCell("value", r.Value, r.ValueFormat, r.ValueError)
	stamp := cmp.Or(r.Format("2006-01-02T15:04:05.000Z"), "-")
	faults := Printable(strings.TrimSpace(keyFault + " " + valueFault + " " + r.Omitted))
	row := fmt.Sprintf("%d\t%d\t%s\t%s\t%s\t%s\t%s", r.Partition, r.Offset, stamp, key, value, r.Transaction, faults)
	if r.Topic != "" {
		row = fmt.Sprintf("%s\t%s\t%s", r.Effect, r.Topic, row)
	}
	return strings.TrimRight(row, "\t")
}

// recordCell prints a key or value with no control code in it, and says what is wrong with it.
func recordCell(part string, sent *string, format, problem string) (cell, fault string) {
	if sent == nil {
		return "null", ""
	}
	data, encoded := []byte(*sent), strings.HasSuffix(format, "base64")
	if encoded {
		data, _ = base64.StdEncoding.DecodeString(*sent) // which the server has just encoded
	}
	if problem != "" {
		fault = "The " + part + " is not decoded: " + problem + "."
	} else if record.IsBrokenJSON(data) {
		fault = "The " + part + " starts like JSON, but is not valid JSON."
	}
	if encoded && !record.IsText(data) {
		return "base64:" + *sent, fault
	}
	return cmp.Or(lineBreaksAndTabs.Replace(record.Spell(data)), `""`), fault
}
