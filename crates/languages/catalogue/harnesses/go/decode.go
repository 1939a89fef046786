package gavel

import (
	"reflect"
	"strconv"
	"strings"
	"unsafe"
)

type kind int

const (
	null kind = iota
	boolean
	number
	text
	// A key is text that may also be read as a number.
	key
	list
	object
)

// value is some JSON. An object's items are its keys and values in turn.
type value struct {
	kind  kind
	text  string
	items []value
}

func (v value) member(name string) value {
	for at := 0; at < len(v.items); at += 2 {
		if v.items[at].text == name {
			return v.items[at+1]
		}
	}
	return value{}
}

// leaf gives the name of a declared type's innermost part.
func (v value) leaf() string {
	if len(v.items) == 0 {
		return v.text
	}
	return v.items[len(v.items)-1].leaf()
}

// parser reads the judge's JSON, which is valid and has no white space.
type parser struct {
	text string
	at   int
}

func (p *parser) value() value {
	start := p.at
	p.at++
	switch first := p.text[start]; first {
	case '"':
		for ; p.text[p.at] != '"'; p.at++ {
			if p.text[p.at] == '\\' {
				p.at++
			}
		}
		p.at++
		read := value{kind: text}
		read.text, _ = strconv.Unquote(p.text[start:p.at])
		if p.text[p.at] == ':' {
			read.kind = key
		}
		return read
	case '[', '{':
		read := value{kind: list, text: "an array"}
		if first == '{' {
			read = value{kind: object, text: "an object"}
		}
		for p.text[p.at] != ']' && p.text[p.at] != '}' {
			if len(read.items) > 0 {
				p.at++
			}
			read.items = append(read.items, p.value())
		}
		p.at++
		return read
	default:
		p.at += strings.IndexAny(p.text[p.at:], ",]}")
		read := value{kind: number, text: p.text[start:p.at]}
		if first == 'n' {
			read.kind = null
		} else if first > '9' {
			read.kind = boolean
		}
		return read
	}
}

type decoder struct {
	// context begins the message for an argument that does not fit.
	context string
	// sawRunes says that an int32, which reflection cannot tell from a rune, was given a character.
	sawRunes bool
}

func (d *decoder) decode(from value, to reflect.Value) {
	if !d.fits(from, to) {
		if from.kind == text || from.kind == key {
			from.text = "a string"
		}
		giveUp(d.context + from.text + " does not fit " + strings.ReplaceAll(to.Type().String(), "main.", ""))
	}
}

func (d *decoder) fits(from value, to reflect.Value) bool {
	kind, isText, isNumber := to.Kind(), from.kind == text || from.kind == key, from.kind == number || from.kind == key
	switch {
	case from.kind == null:
		return kind == reflect.Ptr || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map
	case kind == reflect.Interface && to.NumMethod() == 0:
		natural := reflect.New(reflect.TypeOf(sample(from))).Elem()
		d.decode(from, natural)
		to.Set(natural)
	case kind == reflect.Bool && from.kind == boolean:
		to.SetBool(from.text == "true")
	case kind == reflect.String && isText:
		to.SetString(from.text)
	case kind == reflect.Uint8 && isText && len(from.text) == 1:
		to.SetUint(uint64(from.text[0]))
	case kind == reflect.Int32 && isText && len([]rune(from.text)) == 1:
		to.SetInt(int64([]rune(from.text)[0]))
		d.sawRunes = true
	case kind >= reflect.Int && kind <= reflect.Int64 && isNumber:
		read, err := strconv.ParseInt(from.text, 10, to.Type().Bits())
		to.SetInt(read)
		return err == nil
	case kind >= reflect.Uint && kind <= reflect.Uint64 && isNumber:
		read, err := strconv.ParseUint(from.text, 10, to.Type().Bits())
		to.SetUint(read)
		return err == nil
	case (kind == reflect.Float32 || kind == reflect.Float64) && isNumber:
		read, err := strconv.ParseFloat(from.text, 64)
		to.SetFloat(read)
		return err == nil
	case from.kind == list && (kind == reflect.Slice || kind == reflect.Array && to.Len() == len(from.items)):
		if kind == reflect.Slice {
			to.Set(reflect.MakeSlice(to.Type(), len(from.items), len(from.items)))
		}
		for at, item := range from.items {
			d.decode(item, to.Index(at))
		}
	case kind == reflect.Map && from.kind == object:
		to.Set(reflect.MakeMap(to.Type()))
		for at := 0; at < len(from.items); at += 2 {
			name, item := reflect.New(to.Type().Key()).Elem(), reflect.New(to.Type().Elem()).Elem()
			d.decode(from.items[at], name)
			d.decode(from.items[at+1], item)
			to.SetMapIndex(name, item)
		}
	case from.kind == list && nodeFields(to.Type()) != nil:
		d.decodeNodes(from.items, to)
	case kind == reflect.Ptr:
		to.Set(reflect.New(to.Type().Elem()))
		// This serves big.Int without importing it.
		if big, isBig := to.Interface().(interface{ UnmarshalText([]byte) error }); isBig && isNumber {
			return big.UnmarshalText([]byte(from.text)) == nil
		}
		d.decode(from, to.Elem())
	default:
		return false
	}
	return true
}

// sample gives a value of the type that some JSON has when it may have any.
func sample(from value) interface{} {
	if _, err := strconv.Atoi(from.text); from.kind == number && err == nil {
		return 0
	}
	return [...]interface{}{boolean: false, number: 0.0, text: "", key: "", list: []interface{}{}, object: map[string]interface{}{}}[from.kind]
}

// nodeFields gives the index of the value and then those of the links, for a pointer to a node.
func nodeFields(pointer reflect.Type) []int {
	if pointer.Kind() != reflect.Ptr || pointer.Elem().Kind() != reflect.Struct {
		return nil
	}
	node, known := pointer.Elem(), map[string]int{}
	for at := 0; at < node.NumField(); at++ {
		known[strings.ToLower(node.Field(at).Name)] = at
	}
	if node.Name() == "ListNode" {
		return []int{known["val"], known["next"]}
	} else if node.Name() == "TreeNode" {
		return []int{known["val"], known["left"], known["right"]}
	}
	return nil
}

// field gives a node's field, which may be set even if it is not exported.
func field(node reflect.Value, index int) reflect.Value {
	found := node.Elem().Field(index)
	return reflect.NewAt(found.Type(), unsafe.Pointer(found.UnsafeAddr())).Elem()
}

// decodeNodes links nodes in level order, of which a linked list is the case with one child.
func (d *decoder) decodeNodes(items []value, to reflect.Value) {
	fields, places := nodeFields(to.Type()), []reflect.Value{to}
	for _, item := range items {
		if len(places) == 0 {
			return
		}
		if item.kind != null {
			node := reflect.New(to.Type().Elem())
			d.decode(item, field(node, fields[0]))
			places[0].Set(node)
			for _, link := range fields[1:] {
				places = append(places, field(node, link))
			}
		}
		places = places[1:]
	}
}
