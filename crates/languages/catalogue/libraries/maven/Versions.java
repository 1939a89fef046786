import java.io.IOException;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.w3c.dom.Element;

/** Chooses among the versions that a repository lists. */
final class Versions {
    private static final Pattern UNFINISHED =
            Pattern.compile("(?i)alpha|beta|snapshot|preview|(?<![a-z])(?:rc|cr|ea|pr|[abm]\\d)");
    private static final Pattern RANGE = Pattern.compile("([\\[(])([^,\\])]*)(?:,([^\\])]*))?([\\])])");
    private static final Pattern NUMBERS = Pattern.compile("\\G(\\d+)\\.?");

    private Versions() {}

    /** The version itself if there is one of that name, or else the newest that begins with its parts. */
    static String newestStartingWith(Repository repository, Dependency artifact, String start) throws IOException {
        List<String> listed = listed(repository, artifact);
        // A private repository may hold an artifact without listing it.
        if (listed.contains(start) || (listed.isEmpty() && !start.isEmpty())) return start;
        return newest(listed, it -> start.isEmpty() || it.startsWith(start + ".") || it.startsWith(start + "-"), artifact, start);
    }

    /** The newest version within ranges such as `[1.2,2)`. Anything else is a version already. */
    static String newestWithin(Repository repository, Dependency artifact, String ranges) throws IOException {
        if (!RANGE.matcher(ranges).lookingAt()) return ranges;
        return newest(listed(repository, artifact), it -> isWithin(it, ranges.replace(" ", "")), artifact, ranges);
    }

    private static boolean isWithin(String version, String ranges) {
        for (Matcher range = RANGE.matcher(ranges); range.find(); ) {
            String low = range.group(2);
            String high = range.group(3) == null ? low : range.group(3);
            boolean isAbove = low.isEmpty() || compare(version, low) >= (range.group(1).equals("[") ? 0 : 1);
            boolean isBelow = high.isEmpty() || compare(high, version) >= (range.group(4).equals("]") ? 0 : 1);
            if (isAbove && isBelow) return true;
        }
        return false;
    }

    private static String newest(List<String> listed, Predicate<String> willDo, Dependency artifact, String wanted)
            throws IOException {
        Comparator<String> order = Comparator.<String, Boolean>comparing(it -> !UNFINISHED.matcher(it).find())
                // A few old versions are dates, such as 20040616, and are older than version 3.
                .thenComparing(it -> !it.matches("\\d{8}.*"))
                .thenComparing(Versions::compare)
                .thenComparing(Comparator.naturalOrder());
        String missing = "the repository has no " + artifact.name() + " " + wanted;
        return listed.stream().filter(willDo).max(order).orElseThrow(() -> new IOException(missing.trim()));
    }

    /** Compares the numbers that two versions begin with. */
    private static int compare(String one, String other) {
        Matcher left = NUMBERS.matcher(one);
        Matcher right = NUMBERS.matcher(other);
        for (boolean hasLeft = true, hasRight = true; hasLeft || hasRight; ) {
            hasLeft = hasLeft && left.find();
            hasRight = hasRight && right.find();
            int order = new BigInteger(hasLeft ? left.group(1) : "0").compareTo(new BigInteger(hasRight ? right.group(1) : "0"));
            if (order != 0) return order;
        }
        return 0;
    }

    private static List<String> listed(Repository repository, Dependency artifact) throws IOException {
        String path = artifact.folder() + "maven-metadata.xml";
        byte[] content = repository.optional(path);
        List<String> versions = new ArrayList<>();
        if (content == null) return versions;
        for (Element version : Xml.all(Xml.parse(path, content), "versioning/versions/version")) {
            versions.add(version.getTextContent().trim());
        }
        return versions;
    }
}
