// Package gavel calls a Go solution for the judge. It imports little, since each import is linked
// into every solution.
package gavel

import (
	"bufio"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"strings"
)

const (
	requests, replies   = 100, 101
	maxDepth, maxValues = 100, 1000000
)

// Bindings has the solution's functions, by the names that the cases use.
type Bindings map[string]interface{}

// Member is a method of Solution, which is called on a new value of that type.
type Member struct{ Method interface{} }

var answers = os.NewFile(replies, "replies")

func reply(line []byte) {
	if _, err := answers.Write(append(line, '\n')); err != nil {
		os.Exit(1)
	}
}

func giveUp(line string) {
	reply([]byte(line))
	os.Exit(0)
}

type caller struct {
	bindings    Bindings
	description value
	isClass     bool
	out         encoder
}

// Serve answers cases until there are no more.
func Serve(bindings Bindings) {
	defer reportPanic()
	lines := bufio.NewReader(os.NewFile(requests, "requests"))
	next := func() value {
		line, err := lines.ReadString('\n')
		if err != nil {
			os.Exit(0)
		}
		return (&parser{text: line}).value()
	}
	c := caller{bindings: bindings, description: next()}
	c.isClass = c.description.member("class").text == "true"
	for {
		input := next()
		c.out.bytes = append(c.out.bytes[:0], '=')
		if c.isClass {
			c.out.put("[")
			var object reflect.Value
			for _, step := range input.items {
				object = c.call(object, step.items[0].text, step.items[1:])
				c.out.put(",")
			}
			c.out.close("]")
		} else {
			c.call(reflect.Value{}, c.description.member("name").text, input.items)
		}
		reply(c.out.bytes)
	}
}

// call writes the value of one call, and gives the object that the next is made on.
func (c *caller) call(object reflect.Value, name string, given []value) reflect.Value {
	bound, isBound := c.bindings[name]
	if !isBound && object.IsValid() {
		giveUp("?it has no method named " + name)
	} else if !isBound && c.isClass {
		giveUp("?the source has no type named " + name)
	} else if !isBound {
		giveUp("?the source has no function named " + name + ", in Solution or at the top level")
	}
	if member, isMember := bound.(Member); isMember {
		bound = member.Method
		object = reflect.New(reflect.TypeOf(bound).In(0).Elem())
	}
	function := reflect.ValueOf(bound)
	var arguments []reflect.Value
	if object.IsValid() {
		arguments = append(arguments, object)
	}
	first, signature := len(arguments), function.Type()
	in := decoder{context: "?" + name + " is " + strings.ReplaceAll(signature.String(), "main.", "") + ", and "}
	if count := signature.NumIn() - first; count != len(given) {
		giveUp(in.context + "the number of arguments must be " + strconv.Itoa(count) + ", not " + strconv.Itoa(len(given)))
	}
	for at, argument := range given {
		arguments = append(arguments, reflect.New(signature.In(first+at)).Elem())
		in.decode(argument, arguments[first+at])
	}
	var values []reflect.Value
	if signature.IsVariadic() {
		values = function.CallSlice(arguments)
	} else {
		values = function.Call(arguments)
	}
	if last := len(values) - 1; last >= 0 && signature.Out(last).String() == "error" {
		if !values[last].IsNil() {
			panic(values[last].Interface())
		}
		values = values[:last]
	}

	types, result := c.description.member("types").member(name).items, c.description.member("result")
	if c.isClass && !object.IsValid() {
		c.out.put("null")
		return pointerTo(values[0])
	} else if result.kind == number {
		at, _ := strconv.Atoi(result.text)
		declared := value{}
		if at+1 < len(types) {
			declared = types[at+1]
		}
		c.out.encodeAs(arguments[first+at], declared.leaf(), in.sawRunes)
	} else if len(values) == 0 || types[0].leaf() == "void" {
		c.out.put("null")
	} else if len(values) == 1 {
		c.out.encodeAs(values[0], types[0].leaf(), in.sawRunes)
	} else {
		c.out.put("[")
		for _, item := range values {
			c.out.encodeAs(item, "", false)
			c.out.put(",")
		}
		c.out.close("]")
	}
	return object
}

func pointerTo(object reflect.Value) reflect.Value {
	if object.Kind() == reflect.Ptr {
		return object
	}
	pointer := reflect.New(object.Type())
	pointer.Elem().Set(object)
	return pointer
}

// reportPanic prints a panic as the runtime would, with only the solution's frames.
func reportPanic() {
	cause := recover()
	if cause == nil {
		return
	}
	switch known := cause.(type) {
	case error:
		println("panic:", known.Error())
	case string:
		println("panic:", known)
	case int:
		println("panic:", known)
	default:
		println("panic: a value of the type", reflect.TypeOf(cause).String())
	}
	println("\ngoroutine 1 [running]:")
	counters := make([]uintptr, 100)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if strings.HasPrefix(frame.Function, "main.") && frame.Function != "main.main" {
			println(frame.Function + "(...)\n\t" + frame.File + ":" + strconv.Itoa(frame.Line))
		}
	}
	os.Exit(2)
}
