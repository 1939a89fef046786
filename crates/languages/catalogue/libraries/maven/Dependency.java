import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** One artifact, as another asks for it. What a POM leaves out is empty. */
final class Dependency {
    final String group;
    final String artifact;
    String version = "";
    String classifier = "";
    String type = "jar";
    String scope = "";
    boolean isOptional;
    /** Each is `group:artifact`, in which either part may be `*`. */
    final List<String> exclusions = new ArrayList<>();

    Dependency(String group, String artifact) {
        this.group = group;
        this.artifact = artifact;
    }

    String name() {
        return group + ":" + artifact;
    }

    /** What two requests for different versions of one file have in common. */
    String key() {
        return name() + ":" + type + ":" + classifier;
    }

    boolean excludes(Dependency other) {
        return exclusions.contains(other.name())
                || exclusions.contains(other.group + ":*")
                || exclusions.contains("*:" + other.artifact)
                || exclusions.contains("*:*");
    }

    String folder() throws IOException {
        return checked(group).replace('.', '/') + "/" + checked(artifact) + "/";
    }

    String versionFolder() throws IOException {
        return folder() + checked(version) + "/";
    }

    String file(String ending) throws IOException {
        String variant = classifier.isEmpty() || ending.equals("pom") ? "" : "-" + checked(classifier);
        return checked(artifact) + "-" + checked(version) + variant + "." + ending;
    }

    /** These words come from strangers' POMs, and go into addresses and the names of files. */
    private String checked(String word) throws IOException {
        if (word.matches("\\w[\\w.+-]{0,199}")) return word;
        throw new IOException("\"" + word + "\" cannot be a part of the coordinates of " + name());
    }
}
