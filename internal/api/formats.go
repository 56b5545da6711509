package api

import "time"

// Formats is what is chosen for a topic's keys and values.
type Formats struct {
	Topic      string      `json:"topic"`
	Key        string      `json:"key"`
	Value      string      `json:"value"`
	Descriptor *Descriptor `json:"descriptor,omitempty" doc:"Only if keys or values are Protobuf."`
	SetBy      string      `json:"set_by,omitempty"`
	SetAt      time.Time   `json:"set_at,omitzero" required:"false"`
}

// Descriptor names a file that describes Protobuf messages.
type Descriptor struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

// NewFormats changes the formats of a topic. What it leaves out stays as it is.
type NewFormats struct {
	Topic          string `json:"topic"`
	Key            string `json:"key,omitempty" doc:"Like auto, long, time-window+long, gzip+msgpack or protobuf:shop.Order."`
	Value          string `json:"value,omitempty" doc:"As for the key."`
	Descriptor     []byte `json:"descriptor,omitempty" doc:"A FileDescriptorSet or a .proto file, of up to 4 MiB, in base64."`
	DescriptorName string `json:"descriptor_name,omitempty"`
}

// FormatTrial is what some formats make of a topic's newest records.
type FormatTrial struct {
	Formats
	Messages []string `json:"messages" doc:"That the descriptor file has."`
	Records  []Record `json:"records"`
	Problems []string `json:"problems" doc:"Of the partitions that were left out."`
}
