import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;

/**
 * Downloads jars and all that they need into the folder `jars`, and lists them in `all.jar`.
 *
 * <p>Maven itself would have to be installed, and would download and run plugins. This only reads.
 */
final class Fetch {
    private static final int MAX_ARTIFACTS = 1000;

    private Fetch() {}

    /** The arguments are the file to list versions in, and then each `group:artifact[=version]`. */
    public static void main(String[] arguments) {
        try {
            List<String> wanted = Arrays.asList(arguments).subList(1, arguments.length);
            Files.write(Paths.get(arguments[0]), fetch(new Repository(), wanted));
        } catch (IOException error) {
            System.out.println("error: " + error.getMessage());
            System.exit(1);
        }
    }

    private static List<String> fetch(Repository repository, List<String> wanted) throws IOException {
        Queue<Dependency> queue = new ArrayDeque<>();
        List<String> versions = new ArrayList<>();
        for (String text : wanted) {
            String[] parts = text.split("[:=]");
            Dependency root = new Dependency(parts[0], parts[1]);
            root.version = Versions.newestStartingWith(repository, root, parts.length > 2 ? parts[2] : "");
            versions.add(root.name() + " " + root.version);
            queue.add(root);
        }

        // As in Maven, the version that is nearest to what was asked for wins, and then the first.
        Path jars = Files.createDirectory(Paths.get("jars"));
        List<String> classPath = new ArrayList<>();
        Set<String> seen = new HashSet<>();
        for (Dependency next; (next = queue.poll()) != null; ) {
            if (!seen.add(next.key())) continue;
            if (seen.size() > MAX_ARTIFACTS) throw new IOException("they need over " + MAX_ARTIFACTS + " artifacts");
            next.version = Versions.newestWithin(repository, next, next.version);
            Pom pom = Pom.of(repository, next);
            Dependency moved = pom.relocation(next);
            if (moved != null) {
                queue.add(moved);
                continue;
            }
            if (!next.type.equals("pom") && !(pom.hasNoJar() && next.classifier.isEmpty())) {
                String file = next.file("jar");
                System.out.println("downloading " + file);
                byte[] content = repository.required(next.versionFolder() + file);
                classPath.add(Files.write(jars.resolve(next.group + "-" + file), content).toString());
            }
            for (Dependency needed : pom.neededToRun()) {
                if (next.excludes(needed)) continue;
                needed.exclusions.addAll(next.exclusions);
                queue.add(needed);
            }
        }
        writeList(classPath);
        return versions;
    }

    private static void writeList(List<String> classPath) throws IOException {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.CLASS_PATH, String.join(" ", classPath));
        new JarOutputStream(Files.newOutputStream(Paths.get("all.jar")), manifest).close();
    }
}
