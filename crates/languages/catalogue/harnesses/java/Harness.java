package gavel;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Calls a Java solution for the judge. It has no lambda, since the first one is slow to start. */
public final class Harness {
    private static final String REQUESTS = "/proc/self/fd/100";
    private static final String REPLIES = "/proc/self/fd/101";
    private static final int MAX_CAUSES = 20;

    private final String name;
    private final boolean isClass;
    private final int result;
    private final Map<?, ?> declared;
    private final Map<String, List<Executable>> known = new HashMap<>();
    /** The source's top-level classes, with Solution first. */
    private final List<Class<?>> classes = new ArrayList<>();

    private Harness(Map<?, ?> description) throws ClassNotFoundException {
        name = (String) description.get("name");
        isClass = (Boolean) description.get("class");
        result = description.get("result") == null ? -1 : Integer.parseInt(description.get("result").toString());
        declared = (Map<?, ?>) description.get("types");
        String[] files = new File(".").list();
        Arrays.sort(files);
        for (String file : files) {
            if (!file.endsWith(".class") || file.contains("$")) continue;
            String own = file.substring(0, file.length() - ".class".length());
            classes.add(own.equals("Solution") ? 0 : classes.size(), Class.forName(own, false, Harness.class.getClassLoader()));
        }
    }

    public static void main(String[] arguments) throws IOException {
        BufferedReader requests = new BufferedReader(new InputStreamReader(new FileInputStream(REQUESTS), StandardCharsets.UTF_8));
        OutputStream replies = new FileOutputStream(REPLIES);
        int status = 0;
        try {
            Harness harness = new Harness((Map<?, ?>) Json.parse(requests.readLine()));
            for (String line; (line = requests.readLine()) != null; ) {
                reply(replies, harness.answer((List<?>) Json.parse(line)));
            }
        } catch (Refusal refusal) {
            reply(replies, refusal.getMessage());
        } catch (Throwable error) {
            report(error instanceof InvocationTargetException ? error.getCause() : error);
            status = 1;
        }
        // Threads that the solution has left must not keep the process alive.
        Runtime.getRuntime().halt(status);
    }

    private static void reply(OutputStream replies, String line) throws IOException {
        System.out.flush();
        System.err.flush();
        replies.write((line + "\n").getBytes(StandardCharsets.UTF_8));
    }

    /** Prints an error as the JVM would, without the frames below the solution's. */
    private static void report(Throwable error) {
        Throwable cause = error;
        for (int count = 0; cause != null && count < MAX_CAUSES; count++, cause = cause.getCause()) {
            StackTraceElement[] frames = cause.getStackTrace();
            int end = frames.length;
            while (end > 0 && frames[end - 1].getClassName().matches("(gavel|java|jdk|sun)\\..*")) end--;
            cause.setStackTrace(Arrays.copyOf(frames, end));
        }
        System.out.flush();
        System.err.print("Exception in thread \"main\" ");
        error.printStackTrace();
    }

    private String answer(List<?> input) throws ReflectiveOperationException {
        Encoder encoder = new Encoder();
        encoder.out.append('=');
        if (!isClass) {
            call(null, name, input, encoder);
            return encoder.out.toString();
        }
        encoder.out.append('[');
        Object object = null;
        for (Object item : input) {
            List<?> call = (List<?>) item;
            object = call(object, (String) call.get(0), call.subList(1, call.size()), encoder);
            encoder.out.append(',');
        }
        encoder.close(']');
        return encoder.out.toString();
    }

    /** Calls the first overload that the arguments fit, writes its value, and gives the object. */
    private Object call(Object object, String wanted, List<?> given, Encoder encoder) throws ReflectiveOperationException {
        if (!known.containsKey(wanted)) known.put(wanted, candidates(object, wanted));
        String misfit = null;
        for (Executable target : known.get(wanted)) {
            Type[] types = target.getGenericParameterTypes();
            Object[] values = new Object[types.length];
            try {
                if (types.length != given.size()) throw new Refusal("the number of arguments must be " + types.length + ", not " + given.size());
                for (int at = 0; at < types.length; at++) values[at] = Decoder.decode(given.get(at), types[at]);
            } catch (Refusal refusal) {
                if (misfit == null) misfit = "?the source has " + signature(target) + ", and " + refusal.getMessage();
                continue;
            }
            if (target instanceof Constructor) {
                encoder.out.append("null");
                return ((Constructor<?>) target).newInstance(values);
            }
            Method method = (Method) target;
            boolean needsObject = object == null && !Modifier.isStatic(method.getModifiers());
            Object value = method.invoke(needsObject ? make(method.getDeclaringClass()) : object, values);
            if (result >= 0) encoder.write(values[result], types[result], 0);
            else encoder.write(isVoid(wanted) ? null : value, method.getGenericReturnType(), 0);
            return object;
        }
        throw new Refusal(misfit);
    }

    private boolean isVoid(String wanted) {
        List<?> returns = (List<?>) ((List<?>) declared.get(wanted)).get(0);
        return returns != null && returns.get(0).equals("void");
    }

    private static Object make(Class<?> owner) throws ReflectiveOperationException {
        for (Constructor<?> maker : owner.getDeclaredConstructors()) {
            maker.setAccessible(true);
            if (maker.getParameterCount() == 0) return maker.newInstance();
        }
        throw new Refusal("?" + owner.getName() + " has no constructor without parameters");
    }

    /** What may be meant by a name. The exact spelling comes first, and then what is public. */
    private List<Executable> candidates(Object object, String wanted) {
        List<Executable> found = new ArrayList<>();
        boolean isConstructor = isClass && object == null;
        for (Class<?> owner : object == null ? classes : Arrays.<Class<?>>asList(object.getClass())) {
            if (isConstructor && areAlike(owner.getName(), wanted)) found.addAll(Arrays.asList(owner.getDeclaredConstructors()));
            for (Class<?> it = owner; !isConstructor && it != null && it != Object.class; it = it.getSuperclass()) {
                for (Method method : it.getDeclaredMethods()) {
                    if (!method.isSynthetic() && areAlike(method.getName(), wanted)) found.add(method);
                }
                if (!found.isEmpty()) break;
            }
            if (!found.isEmpty()) break;
        }
        if (found.isEmpty()) {
            throw new Refusal(isConstructor ? "?the source has no class named " + wanted
                    : isClass ? "?it has no method named " + wanted
                    : "?the source has no function named " + wanted + ", in Solution or any other class");
        }
        List<Executable> ranked = new ArrayList<>();
        for (int rank = 0; rank < 4; rank++) {
            for (Executable target : found) {
                if ((target.getName().equals(wanted) ? 0 : 2) + (Modifier.isPublic(target.getModifiers()) ? 0 : 1) == rank) {
                    target.setAccessible(true);
                    ranked.add(target);
                }
            }
        }
        return ranked;
    }

    private static boolean areAlike(String one, String other) {
        return one.startsWith("_") == other.startsWith("_")
                && one.replace("_", "").toLowerCase(Locale.ROOT).equals(other.replace("_", "").toLowerCase(Locale.ROOT));
    }

    private static String signature(Executable target) {
        List<String> types = new ArrayList<>();
        for (Type type : target.getGenericParameterTypes()) types.add(type.getTypeName().replaceAll("java\\.\\w+\\.", ""));
        return target.getName() + "(" + String.join(", ", types) + ")";
    }
}
