package gavel

import (
	"reflect"
	"strconv"
)

// encoder writes what a solution returns as JSON.
type encoder struct {
	bytes []byte
	// These say whether a byte, and an int32, is a character rather than a number.
	bytesAreText, runesAreText bool
}

func (e *encoder) put(text string) {
	e.bytes = append(e.bytes, text...)
}

// close ends an array or an object, in place of the comma after its last item.
func (e *encoder) close(bracket string) {
	if last := len(e.bytes) - 1; e.bytes[last] == ',' {
		e.bytes = e.bytes[:last]
	}
	e.put(bracket)
}

func (e *encoder) quote(text string) {
	e.put(`"`)
	for _, next := range []byte(text) {
		if next >= ' ' && next != '"' && next != '\\' {
			e.bytes = append(e.bytes, next)
		} else {
			e.put(`\u` + strconv.FormatInt(0x10000+int64(next), 16)[1:])
		}
	}
	e.put(`"`)
}

// encodeAs takes the innermost part of the declared type, if there is one.
func (e *encoder) encodeAs(from reflect.Value, declared string, sawRunes bool) {
	e.bytesAreText = declared != "int" && declared != "long"
	e.runesAreText = declared == "char" || (declared == "" && sawRunes)
	e.encode(from, 0)
}

func (e *encoder) encode(from reflect.Value, depth int) {
	switch kind := from.Kind(); {
	case kind == reflect.Bool:
		e.put(strconv.FormatBool(from.Bool()))
	case kind == reflect.String:
		e.quote(from.String())
	case kind == reflect.Uint8 && e.bytesAreText:
		e.quote(string(rune(from.Uint())))
	case kind == reflect.Int32 && e.runesAreText:
		e.quote(string(rune(from.Int())))
	case kind >= reflect.Int && kind <= reflect.Int64:
		e.bytes = strconv.AppendInt(e.bytes, from.Int(), 10)
	case kind >= reflect.Uint && kind <= reflect.Uint64:
		e.bytes = strconv.AppendUint(e.bytes, from.Uint(), 10)
	case kind == reflect.Float32 || kind == reflect.Float64:
		written := strconv.FormatFloat(from.Float(), 'g', -1, from.Type().Bits())
		if written[len(written)-1] > '9' {
			giveUp("!holds " + written + ", which JSON cannot")
		}
		e.put(written)
	case kind == reflect.Interface && !from.IsNil():
		e.encode(from.Elem(), depth)
	case depth > maxDepth:
		giveUp("!contains itself, or is nested more than " + strconv.Itoa(maxDepth) + " deep")
	case kind == reflect.Slice || kind == reflect.Array:
		e.put("[")
		for at := 0; at < from.Len(); at++ {
			e.encode(from.Index(at), depth+1)
			e.put(",")
		}
		e.close("]")
	case kind == reflect.Map:
		e.encodeMap(from, depth)
	case nodeFields(from.Type()) != nil:
		e.encodeNodes(from, depth)
	case (kind == reflect.Ptr || kind == reflect.Interface) && from.IsNil():
		e.put("null")
	case from.Type().String() == "*big.Int":
		e.put(from.Interface().(interface{ String() string }).String())
	case kind == reflect.Ptr:
		e.encode(from.Elem(), depth+1)
	default:
		giveUp("!holds a " + from.Type().String() + ", which JSON cannot")
	}
}

// encodeMap writes a map whose values are empty structs as the set that it stands for.
func (e *encoder) encodeMap(from reflect.Value, depth int) {
	if from.Type().Elem().String() == "struct {}" {
		e.put("[")
		for _, item := range from.MapKeys() {
			e.encode(item, depth+1)
			e.put(",")
		}
		e.close("]")
		return
	}
	e.put("{")
	for members := from.MapRange(); members.Next(); e.put(",") {
		name := encoder{bytesAreText: true, runesAreText: e.runesAreText}
		name.encode(members.Key(), depth+1)
		switch name.bytes[0] {
		case '[':
			giveUp("!holds an array as a key, which JSON cannot")
		case '"':
			e.put(string(name.bytes))
		default:
			e.quote(string(name.bytes))
		}
		e.put(":")
		e.encode(members.Value(), depth+1)
	}
	e.close("}")
}

// encodeNodes writes values in level order. Trees may share their nodes, so only the count can show
// a cycle.
func (e *encoder) encodeNodes(first reflect.Value, depth int) {
	fields, nodes := nodeFields(first.Type()), []reflect.Value{first}
	e.put("[")
	end := len(e.bytes)
	for at, behind := 0, first; len(nodes) > 0; at, nodes = at+1, nodes[1:] {
		node := nodes[0]
		if node.IsNil() {
			e.put("null,")
			continue
		}
		if len(fields) == 2 && at > 0 {
			if at%2 == 0 {
				behind = field(behind, fields[1])
			}
			if node.Pointer() == behind.Pointer() {
				giveUp("!is a linked list with a cycle")
			}
		}
		if at > maxValues {
			giveUp("!has a cycle, or more than " + strconv.Itoa(maxValues) + " values")
		}
		e.encode(field(node, fields[0]), depth+1)
		e.put(",")
		end = len(e.bytes)
		for _, link := range fields[1:] {
			nodes = append(nodes, field(node, link))
		}
	}
	e.bytes = e.bytes[:end]
	e.close("]")
}
