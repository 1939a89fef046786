import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DisplayName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The warm-up runs this to learn which classes a suite loads. */
class SampleTest {
    private List<String> words;

    @BeforeEach
    void fill() {
        words = List.of("a", "b");
    }

    @Test
    @DisplayName("A test that passes")
    void passes() {
        assertThat(words).containsExactly("a", "b");
        assertThat(words.isEmpty()).isFalse();
        assertThat(words.size()).isEqualTo(2);
        assertThat(words.stream().map(it -> it + 1).collect(Collectors.joining())).isEqualTo("a1b1");
        assertThatThrownBy(() -> words.get(2)).isInstanceOf(IndexOutOfBoundsException.class);
    }

    @ParameterizedTest
    @ValueSource(ints = {1})
    void fails(int size) {
        assertEquals(size, words.size());
    }
}
