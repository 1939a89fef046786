package gavel;

import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Constructor;
import java.nio.charset.StandardCharsets;

/** The report's pipe. The key is taken before any of the solution runs. */
final class Channel {
    private static final int MAX_FIELD_CHARACTERS = 4000;

    private final String key;
    private final OutputStream report;

    private Channel(String key, OutputStream report) {
        this.key = key;
        this.report = report;
    }

    static Channel open() throws IOException, ReflectiveOperationException {
        Constructor<FileDescriptor> descriptor = FileDescriptor.class.getDeclaredConstructor(int.class);
        descriptor.setAccessible(true);
        try (InputStream source = new FileInputStream(descriptor.newInstance(100))) {
            byte[] key = new byte[256];
            String text = new String(key, 0, source.read(key), StandardCharsets.UTF_8);
            return new Channel(text.trim(), new FileOutputStream(descriptor.newInstance(101)));
        }
    }

    static Channel toNowhere() {
        return new Channel("", OutputStream.nullOutputStream());
    }

    synchronized void send(String... fields) {
        StringBuilder line = new StringBuilder("\n").append(key);
        for (String field : fields) {
            String cut = field.substring(0, Math.min(field.length(), MAX_FIELD_CHARACTERS));
            line.append('\t').append(cut.replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t"));
        }
        try {
            report.write(line.append('\n').toString().getBytes(StandardCharsets.UTF_8));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
