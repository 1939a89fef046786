package gavel;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the judge's JSON, which is valid and has no white space. */
final class Json {
    /** A number stays as it was written until its type is known. A map's key may be one too. */
    static final class Numeral {
        final String text;

        Numeral(String text) {
            this.text = text;
        }

        @Override
        public String toString() {
            return text;
        }
    }

    private final String text;
    private int at;

    private Json(String text) {
        this.text = text;
    }

    static Object parse(String text) {
        return new Json(text).value();
    }

    private Object value() {
        int start = at;
        switch (text.charAt(at++)) {
            case '[':
                List<Object> items = new ArrayList<>();
                while (hasMore(']')) items.add(value());
                return items;
            case '{':
                Map<Object, Object> members = new LinkedHashMap<>();
                while (hasMore('}')) {
                    Object key = value();
                    at++;
                    members.put(key, value());
                }
                return members;
            case '"':
                return string();
            default:
                while (",]}".indexOf(text.charAt(at)) < 0) at++;
                String word = text.substring(start, at);
                if (word.equals("null")) return null;
                return word.charAt(0) > '9' ? (Object) word.equals("true") : new Numeral(word);
        }
    }

    private boolean hasMore(char end) {
        char next = text.charAt(at);
        if (next == ',' || next == end) at++;
        return next != end;
    }

    private String string() {
        StringBuilder read = new StringBuilder();
        for (char next; (next = text.charAt(at++)) != '"'; read.append(next)) {
            if (next != '\\') continue;
            next = text.charAt(at++);
            if (next == 'n') next = '\n';
            else if (next == 'u') next = (char) Integer.parseInt(text.substring(at, at += 4), 16);
        }
        return read.toString();
    }
}
