import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.w3c.dom.Element;

/** An artifact's description, with what it inherits from its parents. */
final class Pom {
    /** The limit on a chain of parents, of imports, and of properties that name each other. */
    private static final int MAX_DEPTH = 20;
    private static final int MAX_TEXT_LENGTH = 10_000;
    private static final Pattern PROPERTY = Pattern.compile("\\$\\{([^}]+)}");

    private final Repository repository;
    /** The project and then its parents, each after its default profiles. The first to say something wins. */
    private final List<Element> parts = new ArrayList<>();
    private final Map<String, String> properties = new HashMap<>();
    private final Element project;

    private Pom(Repository repository, Element project) {
        this.repository = repository;
        this.project = project;
    }

    static Pom of(Repository repository, Dependency artifact) throws IOException {
        Pom pom = new Pom(repository, read(repository, artifact));
        for (String prefix : Arrays.asList("project.", "pom.", "")) {
            pom.properties.put(prefix + "groupId", artifact.group);
            pom.properties.put(prefix + "artifactId", artifact.artifact);
            pom.properties.put(prefix + "version", artifact.version);
            for (String name : Arrays.asList("groupId", "artifactId", "version")) {
                pom.properties.put(prefix + "parent." + name, Xml.text(pom.project, "parent/" + name));
            }
        }
        pom.inherit(pom.project, 0);
        return pom;
    }

    private static Element read(Repository repository, Dependency artifact) throws IOException {
        String path = artifact.versionFolder() + artifact.file("pom");
        return Xml.parse(path, repository.required(path));
    }

    private void inherit(Element from, int depth) throws IOException {
        if (depth > MAX_DEPTH) throw new IOException("a POM has over " + MAX_DEPTH + " parents");
        List<Element> own = Xml.all(from, "profiles/profile");
        own.removeIf(profile -> !Xml.text(profile, "activation/activeByDefault").equals("true"));
        own.add(from);
        for (Element part : own) {
            parts.add(part);
            for (Element property : Xml.all(part, "properties/*")) {
                properties.putIfAbsent(property.getTagName(), property.getTextContent().trim());
            }
        }
        for (Element parent : Xml.all(from, "parent")) {
            inherit(read(repository, dependency(parent)), depth + 1);
        }
    }

    boolean hasNoJar() {
        return text(project, "packaging").equals("pom");
    }

    /** Where the artifact has moved to, or null. */
    Dependency relocation(Dependency old) {
        for (Element element : Xml.all(project, "distributionManagement/relocation")) {
            Dependency named = dependency(element);
            Dependency moved = new Dependency(or(named.group, old.group), or(named.artifact, old.artifact));
            moved.version = or(named.version, old.version);
            moved.classifier = old.classifier;
            moved.type = old.type;
            moved.exclusions.addAll(old.exclusions);
            if (!moved.name().equals(old.name())) return moved;
        }
        return null;
    }

    /** The dependencies that a user of the artifact needs too. */
    List<Dependency> neededToRun() throws IOException {
        Map<String, Dependency> managed = managed(0);
        List<Dependency> needed = new ArrayList<>();
        for (Dependency own : declared("dependencies/dependency").values()) {
            Dependency rule = managed.getOrDefault(own.key(), own);
            own.version = or(own.version, rule.version);
            if (own.exclusions.isEmpty()) own.exclusions.addAll(rule.exclusions);
            String scope = or(or(own.scope, rule.scope), "compile");
            boolean isUsable = Arrays.asList("jar", "bundle", "pom").contains(own.type);
            if (isUsable && !own.isOptional && (scope.equals("compile") || scope.equals("runtime"))) needed.add(own);
        }
        return needed;
    }

    /** The versions and scopes for dependencies that state none, with those of imported POMs last. */
    private Map<String, Dependency> managed(int depth) throws IOException {
        if (depth > MAX_DEPTH) throw new IOException("POMs import each other over " + MAX_DEPTH + " deep");
        Map<String, Dependency> managed = declared("dependencyManagement/dependencies/dependency");
        for (Dependency rule : new ArrayList<>(managed.values())) {
            if (rule.scope.equals("import")) of(repository, rule).managed(depth + 1).forEach(managed::putIfAbsent);
        }
        return managed;
    }

    private Map<String, Dependency> declared(String path) {
        Map<String, Dependency> byKey = new LinkedHashMap<>();
        for (Element part : parts) {
            for (Element element : Xml.all(part, path)) {
                Dependency dependency = dependency(element);
                byKey.putIfAbsent(dependency.key(), dependency);
            }
        }
        return byKey;
    }

    private Dependency dependency(Element element) {
        Dependency dependency = new Dependency(text(element, "groupId"), text(element, "artifactId"));
        dependency.version = text(element, "version");
        dependency.classifier = text(element, "classifier");
        dependency.type = or(text(element, "type"), "jar");
        dependency.scope = text(element, "scope");
        dependency.isOptional = text(element, "optional").equals("true");
        for (Element exclusion : Xml.all(element, "exclusions/exclusion")) {
            dependency.exclusions.add(text(exclusion, "groupId") + ":" + text(exclusion, "artifactId"));
        }
        return dependency;
    }

    /** An element's text with its properties filled in. One that is unknown stays as it is. */
    private String text(Element element, String path) {
        String text = Xml.text(element, path);
        for (int round = 0; round < MAX_DEPTH && text.contains("${") && text.length() < MAX_TEXT_LENGTH; round++) {
            StringBuffer filled = new StringBuffer();
            Matcher name = PROPERTY.matcher(text);
            while (name.find()) {
                name.appendReplacement(filled, Matcher.quoteReplacement(properties.getOrDefault(name.group(1), name.group())));
            }
            text = name.appendTail(filled).toString();
        }
        return text;
    }

    private static String or(String text, String otherwise) {
        return text.isEmpty() ? otherwise : text;
    }
}
