package gavel;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Writes what a solution returns as JSON. */
final class Encoder {
    private static final int MAX_DEPTH = 100;
    private static final int MAX_VALUES = 1_000_000;

    final StringBuilder out = new StringBuilder();

    /** The declared type tells an empty list of nodes from any other null. */
    void write(Object value, Type type, int depth) throws ReflectiveOperationException {
        if (value == null) {
            out.append(Decoder.isNode(Decoder.rawClass(type)) ? "[]" : "null");
        } else if (value instanceof CharSequence || value instanceof Character || value instanceof Enum) {
            quote(value.toString());
        } else if (value instanceof Number || value instanceof Boolean) {
            boolean isFloating = value instanceof Double || value instanceof Float;
            if (isFloating && !Double.isFinite(((Number) value).doubleValue())) throw unfit(value.toString());
            out.append(value);
        } else if (depth == MAX_DEPTH) {
            throw new Refusal("!contains itself, or is nested more than " + MAX_DEPTH + " deep");
        } else if (value instanceof Optional) {
            write(((Optional<?>) value).orElse(null), Decoder.part(type, 0), depth + 1);
        } else if (value instanceof Map) {
            out.append('{');
            for (Map.Entry<?, ?> member : ((Map<?, ?>) value).entrySet()) {
                Object key = member.getKey();
                if (key instanceof Iterable || (key != null && key.getClass().isArray())) throw unfit("an array as a key");
                quote(String.valueOf(key));
                out.append(':');
                write(member.getValue(), Decoder.part(type, 1), depth + 1);
                out.append(',');
            }
            close('}');
        } else {
            out.append('[');
            Type part = Decoder.part(type, 0);
            for (Object item : items(value)) {
                write(item, part, depth + 1);
                out.append(',');
            }
            close(']');
        }
    }

    /** Ends an array or an object, in place of the comma after its last item. */
    void close(char bracket) {
        if (out.charAt(out.length() - 1) == ',') out.setLength(out.length() - 1);
        out.append(bracket);
    }

    private static Refusal unfit(String what) {
        return new Refusal("!holds " + what + ", which JSON cannot");
    }

    private void quote(String text) {
        out.append('"');
        for (int at = 0; at < text.length(); at++) {
            char next = text.charAt(at);
            // An escape lets the judge see half of a surrogate pair, which UTF-8 would hide.
            if (next >= ' ' && next != '"' && next != '\\' && !Character.isSurrogate(next)) out.append(next);
            else out.append("\\u").append(Integer.toHexString(0x10000 + next), 1, 5);
        }
        out.append('"');
    }

    private static Iterable<?> items(Object value) throws ReflectiveOperationException {
        Class<?> raw = value.getClass();
        if (Decoder.isNode(raw)) return nodes(value, raw);
        if (value instanceof Iterable) return (Iterable<?>) value;
        if (value instanceof Map.Entry) {
            return Arrays.asList(((Map.Entry<?, ?>) value).getKey(), ((Map.Entry<?, ?>) value).getValue());
        }
        if (!raw.isArray()) throw unfit("an object of the class " + raw.getName());
        Object[] items = new Object[Array.getLength(value)];
        for (int at = 0; at < items.length; at++) items[at] = Array.get(value, at);
        return Arrays.asList(items);
    }

    /** The values in level order. Trees may share their nodes, so only the count can show a cycle. */
    private static List<Object> nodes(Object first, Class<?> raw) throws ReflectiveOperationException {
        Field val = Decoder.field(raw, "val");
        Field[] links = Decoder.links(raw);
        List<Object> nodes = new ArrayList<>();
        nodes.add(first);
        for (int at = 0; at < nodes.size(); at++) {
            Object node = nodes.get(at);
            if (node == null) continue;
            if (links.length == 1 && at > 0 && node == nodes.get(at / 2)) {
                throw new Refusal("!is a linked list with a cycle");
            }
            if (at > MAX_VALUES) throw new Refusal("!has a cycle, or more than " + MAX_VALUES + " values");
            for (Field link : links) nodes.add(link.get(node));
        }
        while (nodes.get(nodes.size() - 1) == null) nodes.remove(nodes.size() - 1);
        for (int at = 0; at < nodes.size(); at++) if (nodes.get(at) != null) nodes.set(at, val.get(nodes.get(at)));
        return nodes;
    }
}
