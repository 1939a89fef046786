package gavel;

import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Turns JSON into the types of a solution's parameters. */
final class Decoder {
    private Decoder() {}

    static Object decode(Object value, Type type) throws ReflectiveOperationException {
        Class<?> raw = rawClass(type);
        if (raw == Optional.class) return Optional.ofNullable(decode(value, part(type, 0)));
        if (value == null && !raw.isPrimitive()) return null;
        if (value instanceof List) return list((List<?>) value, type, raw);
        if (value instanceof Map && (Map.class.isAssignableFrom(raw) || raw == Object.class)) {
            return map((Map<?, ?>) value, type, raw);
        }
        if (value instanceof Json.Numeral) return number(value.toString(), raw);
        if (value instanceof Boolean && raw == boolean.class) return value;
        boolean isCharacter = raw == char.class || raw == Character.class;
        if (value instanceof String && isCharacter && ((String) value).length() == 1) {
            return ((String) value).charAt(0);
        }
        if (raw.isInstance(value)) return value;
        throw misfit(value instanceof Map ? "an object" : value instanceof String ? "a string" : value, raw);
    }

    static Class<?> rawClass(Type type) {
        if (type instanceof Class) return (Class<?>) type;
        if (type instanceof ParameterizedType) return rawClass(((ParameterizedType) type).getRawType());
        if (type instanceof WildcardType) return rawClass(((WildcardType) type).getUpperBounds()[0]);
        if (!(type instanceof GenericArrayType)) return Object.class;
        return Array.newInstance(rawClass(part(type, 0)), 0).getClass();
    }

    /** The type of an array's items, or a generic type's argument. */
    static Type part(Type type, int index) {
        if (type instanceof GenericArrayType) return ((GenericArrayType) type).getGenericComponentType();
        if (type instanceof Class && ((Class<?>) type).isArray()) return ((Class<?>) type).getComponentType();
        if (!(type instanceof ParameterizedType)) return Object.class;
        Type[] parts = ((ParameterizedType) type).getActualTypeArguments();
        return index < parts.length ? parts[index] : Object.class;
    }

    static boolean isNode(Class<?> raw) {
        return raw.getName().endsWith("ListNode") || raw.getName().endsWith("TreeNode");
    }

    static Field field(Class<?> node, String name) throws NoSuchFieldException {
        Field field = node.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    private static Refusal misfit(Object value, Class<?> raw) {
        return new Refusal(value + " does not fit " + raw.getSimpleName());
    }

    private static Object number(String text, Class<?> raw) {
        try {
            if (raw == int.class || raw == Integer.class) return Integer.valueOf(text);
            if (raw == long.class || raw == Long.class) return Long.valueOf(text);
            if (raw == double.class || raw == Double.class) return Double.valueOf(text);
            if (raw == float.class || raw == Float.class) return Float.valueOf(text);
            if (raw == short.class || raw == Short.class) return Short.valueOf(text);
            if (raw == byte.class || raw == Byte.class) return Byte.valueOf(text);
            if (raw == BigInteger.class) return new BigInteger(text);
            if (raw == BigDecimal.class) return new BigDecimal(text);
            if (!raw.isAssignableFrom(Number.class)) throw misfit(text, raw);
            if (!text.matches("-?\\d+")) return Double.valueOf(text);
            int bits = new BigInteger(text).bitLength();
            return number(text, bits < 32 ? int.class : bits < 64 ? long.class : BigInteger.class);
        } catch (NumberFormatException error) {
            throw misfit(text, raw);
        }
    }

    @SuppressWarnings("unchecked")
    private static Object list(List<?> items, Type type, Class<?> raw) throws ReflectiveOperationException {
        if (isNode(raw)) return nodes(items, raw);
        Type part = part(type, 0);
        if (raw.isArray()) {
            Object array = Array.newInstance(raw.getComponentType(), items.size());
            for (int at = 0; at < items.size(); at++) Array.set(array, at, decode(items.get(at), part));
            return array;
        }
        Collection<Object> made;
        if (raw.isAssignableFrom(ArrayList.class)) made = new ArrayList<>();
        else if (raw.isAssignableFrom(LinkedHashSet.class)) made = new LinkedHashSet<>();
        else if (raw.isAssignableFrom(LinkedList.class)) made = new LinkedList<>();
        else if (!Collection.class.isAssignableFrom(raw) || raw.isInterface()) throw misfit("an array", raw);
        else made = (Collection<Object>) raw.getConstructor().newInstance();
        for (Object item : items) made.add(decode(item, part));
        return made;
    }

    @SuppressWarnings("unchecked")
    private static Object map(Map<?, ?> members, Type type, Class<?> raw) throws ReflectiveOperationException {
        Map<Object, Object> made = new LinkedHashMap<>();
        if (!raw.isInstance(made)) {
            made = raw.isInterface() ? new java.util.TreeMap<>() : (Map<Object, Object>) raw.getConstructor().newInstance();
        }
        Class<?> keys = rawClass(part(type, 0));
        for (Map.Entry<?, ?> member : members.entrySet()) {
            Object key = member.getKey();
            key = Number.class.isAssignableFrom(keys) ? number((String) key, keys) : decode(key, keys);
            made.put(key, decode(member.getValue(), part(type, 1)));
        }
        return made;
    }

    /** Links nodes in level order, of which a linked list is the case with one child. */
    private static Object nodes(List<?> values, Class<?> raw) throws ReflectiveOperationException {
        Constructor<?> maker = null;
        for (Constructor<?> other : raw.getDeclaredConstructors()) {
            if (maker == null || other.getParameterCount() < maker.getParameterCount()) maker = other;
        }
        if (maker == null || Modifier.isAbstract(raw.getModifiers())) throw misfit("an array", raw);
        maker.setAccessible(true);
        Object[] blanks = new Object[maker.getParameterCount()];
        for (int at = 0; at < blanks.length; at++) {
            blanks[at] = Array.get(Array.newInstance(maker.getParameterTypes()[at], 1), 0);
        }
        Field val = field(raw, "val");
        List<Object> nodes = new ArrayList<>();
        for (Object value : values) {
            Object node = value == null ? null : maker.newInstance(blanks);
            if (node != null) val.set(node, decode(value, val.getGenericType()));
            nodes.add(node);
        }
        Field[] links = links(raw);
        int next = 1;
        for (Object node : nodes) {
            for (Field link : links) if (node != null && next < nodes.size()) link.set(node, nodes.get(next++));
        }
        return nodes.isEmpty() ? null : nodes.get(0);
    }

    static Field[] links(Class<?> node) throws NoSuchFieldException {
        if (node.getName().endsWith("ListNode")) return new Field[] {field(node, "next")};
        return new Field[] {field(node, "left"), field(node, "right")};
    }
}
