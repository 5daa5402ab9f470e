package valuecount

import (
	"cmp"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
)

// Protobuf counts a message of the generated struct goType. It needs the type, because the wire format does not tell a nested
// message from a string. A malformed field is an error, because the generated decoders would accept some of them uncounted.
func Protobuf(message []byte, goType reflect.Type, limit Count) (Count, error) {
	c := &counter{limit: limit}
	err := c.protobuf(message, goType)
	return c.Count, err
}

func (c *counter) protobuf(message []byte, goType reflect.Type) error {
	objects := map[protowire.Number]int{}
	for len(message) > 0 {
		number, wireType, tagLength := protowire.ConsumeTag(message)
		if tagLength < 0 {
			return protowire.ParseError(tagLength)
		}
		length := protowire.ConsumeFieldValue(number, wireType, message[tagLength:])
		if length < 0 {
			return protowire.ParseError(length)
		}
		var content []byte
		if wireType == protowire.BytesType {
			content, _ = protowire.ConsumeBytes(message[tagLength:])
		}
		message = message[tagLength+length:]

		fieldType, position := fieldTypes(goType)[number], 0
		if fieldType == nil {
			continue
		}
		if fieldType.Kind() == reflect.Slice && fieldType != reflect.TypeFor[[]byte]() && !isListMessage(fieldType) {
			if fieldType = fieldType.Elem(); fieldType.Kind() == reflect.Struct {
				objects[number]++
				position = objects[number]
			}
		}
		if err := cmp.Or(c.add(position), c.protobufValue(content, fieldType)); err != nil {
			return err
		}
	}
	return nil
}

func (c *counter) protobufValue(content []byte, goType reflect.Type) error {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	switch {
	case goType == reflect.TypeFor[[]byte]():
		return c.json(content) // Managed fields and raw extensions hold JSON, which is decoded in turn.
	case goType.Kind() == reflect.Struct || isListMessage(goType):
		return c.protobuf(content, goType)
	case reflect.Zero(goType).CanInt():
		c.Values += len(content) // A packed list has up to a number for each byte.
	}
	return c.check()
}

// isListMessage reports a slice type that is encoded as a message of its own, with the items in field 1.
func isListMessage(goType reflect.Type) bool {
	return goType.Kind() == reflect.Slice && reflect.PointerTo(goType).Implements(reflect.TypeFor[interface{ Unmarshal([]byte) error }]())
}

// fieldTypesByStruct maps a struct's reflect.Type to the result of fieldTypes.
var fieldTypesByStruct sync.Map

func fieldTypes(goType reflect.Type) map[protowire.Number]reflect.Type {
	if known, found := fieldTypesByStruct.Load(goType); found {
		return known.(map[protowire.Number]reflect.Type)
	}
	if isListMessage(goType) {
		return map[protowire.Number]reflect.Type{1: reflect.SliceOf(goType.Elem())}
	}
	byNumber := map[protowire.Number]reflect.Type{}
	for field := range goType.Fields() {
		// A tag reads "bytes,2,rep,name=containers".
		if parts := strings.Split(field.Tag.Get("protobuf"), ","); len(parts) > 1 {
			number, _ := strconv.Atoi(parts[1])
			byNumber[protowire.Number(number)] = field.Type
		}
	}
	fieldTypesByStruct.Store(goType, byNumber)
	return byNumber
}
