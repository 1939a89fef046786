package gavel;

import java.io.IOException;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the suite's classes on the JUnit Platform, and tells the judge what becomes of each test. */
public final class Run implements TestExecutionListener {
    private static final int MAX_FRAMES = 8;
    private static final int MAX_CAUSES = 3;
    private static final int MAX_MESSAGE_CHARACTERS = 1200;
    private static final Pattern FOREIGN = Pattern.compile("(java|jdk|sun|gavel|junit|org\\.(junit|assertj|hamcrest))\\.");
    private static final Pattern INDEXES = Pattern.compile("(\\[[^\\]]*\\])+$");

    private final Channel channel;
    private final Set<String> finished = ConcurrentHashMap.newKeySet();
    private TestPlan plan;

    private Run(Channel channel) {
        this.channel = channel;
    }

    /** With an argument, this is the warm-up's rehearsal, which has no judge to report to. */
    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        Channel channel = arguments.length > 0 ? Channel.toNowhere() : Channel.open();
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
        for (String name : Files.readAllLines(Path.of(".gavel/test-classes"))) {
            Class<?> found = Class.forName(name, false, Run.class.getClassLoader());
            // JUnit finds an inner class through the class that holds it.
            if (found.getEnclosingClass() == null || (found.isMemberClass() && Modifier.isStatic(found.getModifiers()))) {
                request.selectors(DiscoverySelectors.selectClass(found));
            }
        }
        LauncherFactory.create().execute(request.build(), new Run(channel));
        channel.send("end");
        System.out.flush();
        // A solution's threads and shutdown hooks must not keep the run going.
        if (arguments.length == 0) Runtime.getRuntime().halt(0);
    }

    @Override
    public void testPlanExecutionStarted(TestPlan started) {
        plan = started;
        for (TestIdentifier root : plan.getRoots()) {
            for (TestIdentifier test : testsBeneath(root)) announce(test);
        }
    }

    @Override
    public void dynamicTestRegistered(TestIdentifier test) {
        if (test.isTest()) announce(test);
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        if (test.isTest()) channel.send("began", test.getUniqueId());
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        finish(test, "skipped", "");
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        Throwable error = result.getThrowable().orElse(null);
        if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
            finish(test, "skipped", "");
        } else if (result.getStatus() == TestExecutionResult.Status.FAILED) {
            finish(test, error instanceof AssertionError ? "failed" : "crashed", describe(error));
        } else if (test.isTest()) {
            finish(test, "passed", "");
        }
    }

    /** What befalls a container befalls its unfinished tests. If it has none, it counts as a test itself. */
    private void finish(TestIdentifier node, String kind, String message) {
        boolean isTold = false;
        for (TestIdentifier test : testsBeneath(node)) {
            if (!finished.add(test.getUniqueId())) continue;
            channel.send(kind, test.getUniqueId(), message);
            isTold = true;
        }
        if (isTold) return;
        announce(node);
        channel.send(kind, node.getUniqueId(), message);
    }

    private List<TestIdentifier> testsBeneath(TestIdentifier node) {
        List<TestIdentifier> tests = new ArrayList<>();
        if (node.isTest()) tests.add(node);
        for (TestIdentifier child : plan.getChildren(node)) tests.addAll(testsBeneath(child));
        return tests;
    }

    private void announce(TestIdentifier test) {
        TestSource source = test.getSource().orElse(null);
        if (!(source instanceof MethodSource)) {
            channel.send("found", test.getUniqueId(), test.getDisplayName());
            return;
        }
        String owner = ((MethodSource) source).getClassName();
        String method = ((MethodSource) source).getMethodName();
        String simple = owner.substring(owner.lastIndexOf('.') + 1).replace('$', '.');
        Matcher indexes = INDEXES.matcher(test.getLegacyReportingName());
        String name = simple + "." + method + (indexes.find() ? indexes.group() : "");
        channel.send("found", test.getUniqueId(), name, simple + "." + method, simple + "#" + method,
                owner + "." + method, owner + "#" + method, method, test.getDisplayName());
    }

    private static String describe(Throwable error) {
        StringBuilder text = new StringBuilder();
        for (int depth = 0; error != null && depth < MAX_CAUSES; depth++, error = error.getCause()) {
            boolean speaksForItself = error instanceof AssertionError && error.getMessage() != null;
            String said = speaksForItself ? error.getMessage().strip() : error.toString();
            text.append(depth > 0 ? "\nCaused by: " : "").append(said, 0, Math.min(said.length(), MAX_MESSAGE_CHARACTERS));
            int frames = 0;
            for (StackTraceElement frame : error.getStackTrace()) {
                if (!FOREIGN.matcher(frame.getClassName()).lookingAt() && frames++ < MAX_FRAMES) text.append("\n  at ").append(frame);
            }
        }
        return text.toString();
    }
}
