package gavel;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.ImportTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** Compiles a solution with its tests. The exit code 3 says that the suite is at fault. */
public final class Build {
    private static final Pattern FRAMEWORKS =
            Pattern.compile("(^|\\s)(gavel|junit|org\\.(junit|assertj|hamcrest|mockito|opentest4j|testng))\\b");

    private final List<String> suite = Files.readAllLines(Path.of(".gavel/suite"));
    private final List<String> solution = Files.readAllLines(Path.of(".gavel/solution"));
    private final DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
    private final Set<String> testClasses = new TreeSet<>();

    private Build() throws IOException {}

    /** The first argument is the class path, and the others are the compiler's options. */
    public static void main(String[] arguments) throws IOException {
        List<String> options = new ArrayList<>(List.of("-proc:none", "-implicit:none", "-parameters", "-g"));
        options.addAll(List.of("-d", ".gavel/classes", "-cp", arguments[0]));
        options.addAll(Arrays.asList(arguments).subList(1, arguments.length));
        try {
            new Build().compile(options);
        } catch (IllegalArgumentException wrongOption) {
            fail(1, wrongOption.getMessage());
        }
    }

    private static void fail(int code, String message) {
        System.out.println(message);
        System.exit(code);
    }

    private static void refuse(String name) {
        fail(1, "A solution may not define " + name + ", which belongs to the test framework");
    }

    private boolean isOfSuite(FileObject file) {
        return file != null && suite.contains(file.getName());
    }

    private void compile(List<String> options) throws IOException {
        List<String> sources = new ArrayList<>();
        for (List<String> files : List.of(suite, solution)) {
            for (String file : files) {
                if (file.endsWith(".java")) sources.add(file);
            }
        }
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = compiler.getStandardFileManager(diagnostics, Locale.ROOT, StandardCharsets.UTF_8);
        JavaFileManager watched = new ForwardingJavaFileManager<JavaFileManager>(files) {
            @Override
            public JavaFileObject getJavaFileForOutput(Location place, String name, JavaFileObject.Kind kind, FileObject source)
                    throws IOException {
                if (suite.isEmpty() || isOfSuite(source)) {
                    testClasses.add(name);
                } else if (FRAMEWORKS.matcher(name).lookingAt()) {
                    refuse(name);
                }
                return super.getJavaFileForOutput(place, name, kind, source);
            }
        };
        JavacTask task = (JavacTask)
                compiler.getTask(null, watched, diagnostics, options, null, files.getJavaFileObjectsFromStrings(sources));
        Iterable<? extends CompilationUnitTree> units = task.parse();
        stopAtErrors(true);
        for (CompilationUnitTree tests : units) {
            for (CompilationUnitTree own : units) {
                if (isOfSuite(tests.getSourceFile()) && !isOfSuite(own.getSourceFile())) refuseStandIns(own, tests);
            }
        }
        task.generate();
        stopAtErrors(false);

        Files.write(Path.of(".gavel/test-classes"), testClasses);
        for (String file : suite) {
            if (file.endsWith(".java")) Files.delete(Path.of(file));
        }
    }

    /** A class in the tests' own package outranks one that they import with a star, and also a package. */
    private static void refuseStandIns(CompilationUnitTree own, CompilationUnitTree tests) {
        if (!String.valueOf(own.getPackageName()).equals(String.valueOf(tests.getPackageName()))) return;
        for (Tree type : own.getTypeDecls()) {
            if (!(type instanceof ClassTree)) continue;
            String name = ((ClassTree) type).getSimpleName().toString();
            if (name.equals("org") || name.equals("junit")) refuse(name);
            for (ImportTree line : tests.getImports()) {
                String imported = line.getQualifiedIdentifier().toString();
                if (!imported.endsWith(".*") || !FRAMEWORKS.matcher(imported).lookingAt()) continue;
                if (canStandIn(type, imported.replace(".*", line.isStatic() ? "$" : ".") + name)) refuse(name);
            }
        }
    }

    /** Only an annotation can pass for one, so a solution may have an ordinary class such as Order or Tag. */
    private static boolean canStandIn(Tree type, String original) {
        try {
            boolean isAnnotation = Class.forName(original, false, Build.class.getClassLoader()).isAnnotation();
            return !isAnnotation || type.getKind() == Tree.Kind.ANNOTATION_TYPE;
        } catch (ClassNotFoundException | LinkageError absent) {
            return false;
        }
    }

    /** The solution's own errors are shown alone, since those of the tests may only follow from them. */
    private void stopAtErrors(boolean areOfSyntax) {
        Set<String> own = new LinkedHashSet<>();
        Set<String> ofTests = new LinkedHashSet<>();
        for (Diagnostic<? extends JavaFileObject> it : diagnostics.getDiagnostics()) {
            if (it.getKind() != Diagnostic.Kind.ERROR) continue;
            String message = it.getMessage(Locale.ROOT);
            boolean lacksLibrary = it.getCode().equals("compiler.err.doesnt.exist") && FRAMEWORKS.matcher(message).find();
            if (!isOfSuite(it.getSource())) {
                own.add(it.toString());
            } else if (areOfSyntax || lacksLibrary) {
                fail(3, it.toString());
            } else {
                ofTests.add(new File(".gavel/hidden").exists() ? "In a hidden test: " + message : it.toString());
            }
        }
        if (!own.isEmpty() || !ofTests.isEmpty()) fail(1, String.join("\n", own.isEmpty() ? ofTests : own));
    }
}
