import java.util.AbstractMap;

/** The pair that interview sites provide, with {@code getKey} and {@code getValue}. */
public class Pair<K, V> extends AbstractMap.SimpleImmutableEntry<K, V> {
    private static final long serialVersionUID = 1;

    public Pair(K key, V value) {
        super(key, value);
    }
}
