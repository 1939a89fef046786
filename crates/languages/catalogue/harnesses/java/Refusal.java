package gavel;

/** An answer for the judge that holds no value. Its message is the whole line. */
final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1;

    Refusal(String line) {
        super(line);
    }
}
