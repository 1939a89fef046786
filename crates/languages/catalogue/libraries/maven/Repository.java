import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLConnection;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.Base64;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** The repository that `MAVEN_MIRROR_URL` names, or else the host's Maven's own. No repository that a POM names is asked. */
final class Repository {
    private static final int MAX_MEGABYTES = 256;
    private static final int MAX_BYTES = MAX_MEGABYTES << 20;
    private static final int TIMEOUT_MILLISECONDS = 60_000;

    private final URI base;
    private final Proxy proxy;
    /** Many artifacts share their parents. */
    private final Map<String, byte[]> poms = new HashMap<>();

    Repository() throws IOException {
        String mirror = variable("MAVEN_MIRROR_URL", "");
        base = address("MAVEN_MIRROR_URL", (mirror.isEmpty() ? central() : mirror).replaceFirst("/*$", "/"));
        proxy = proxyFor(base);
        String authorities = variable("SSL_CERT_FILE", "");
        if (!authorities.isEmpty()) trust(authorities);
    }

    /** A file that must be there, and must match its checksum if it has one. */
    byte[] required(String path) throws IOException {
        if (poms.containsKey(path)) return poms.get(path);
        byte[] content = optional(path);
        if (content == null) throw new IOException("the repository has no " + path);
        byte[] checksum = optional(path + ".sha1");
        if (checksum != null && !new String(checksum, StandardCharsets.US_ASCII).toLowerCase(Locale.ROOT).contains(sha1(content))) {
            throw new IOException(path + " does not match its checksum");
        }
        if (path.endsWith(".pom")) poms.put(path, content);
        return content;
    }

    /** A file, or null if the repository has none by that name. */
    byte[] optional(String path) throws IOException {
        URLConnection connection = base.resolve(path).toURL().openConnection(proxy);
        connection.setConnectTimeout(TIMEOUT_MILLISECONDS);
        connection.setReadTimeout(TIMEOUT_MILLISECONDS);
        if (base.getUserInfo() != null) {
            byte[] login = base.getUserInfo().getBytes(StandardCharsets.UTF_8);
            connection.setRequestProperty("Authorization", "Basic " + Base64.getEncoder().encodeToString(login));
        }
        byte[] content;
        try {
            content = read(connection.getInputStream());
        } catch (FileNotFoundException missing) {
            return null;
        } catch (IOException error) {
            throw new IOException("cannot download " + path + ": " + error, error);
        }
        if (content.length > MAX_BYTES) throw new IOException(path + " is over " + MAX_MEGABYTES + " MB");
        if (content.length < connection.getContentLengthLong()) throw new IOException("cannot download all of " + path);
        return content;
    }

    /** Maven keeps the address of Central in the POM that all others inherit. */
    private static String central() throws IOException {
        for (String folder : variable("PATH", "").split(":")) {
            File maven = new File(folder, "mvn").getCanonicalFile();
            File[] jars = maven.isFile() ? new File(maven.getParent(), "../lib").listFiles() : null;
            for (File jar : jars == null ? new File[0] : jars) {
                if (!jar.getName().startsWith("maven-model-builder")) continue;
                URI pom = URI.create("jar:" + jar.toURI() + "!/org/apache/maven/model/pom-4.0.0.xml");
                byte[] content = read(pom.toURL().openStream());
                return Xml.text(Xml.parse(jar.getName(), content), "repositories/repository/url");
            }
        }
        throw new IOException("cannot download jars with no repository's address, and there is no Maven 3 on PATH to give it");
    }

    /** Reads one block more than the limit at most. */
    private static byte[] read(InputStream stream) throws IOException {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        try (InputStream input = stream) {
            byte[] buffer = new byte[1 << 16];
            for (int count; content.size() <= MAX_BYTES && (count = input.read(buffer)) >= 0; ) content.write(buffer, 0, count);
        }
        return content.toByteArray();
    }

    private static Proxy proxyFor(URI target) throws IOException {
        String name = target.getScheme().toUpperCase(Locale.ROOT) + "_PROXY";
        String setting = variable(name, "");
        if (setting.isEmpty()) return Proxy.NO_PROXY;
        for (String exempt : variable("NO_PROXY", "").split("[, ]+")) {
            String domain = "." + exempt.replaceFirst("^\\.", "");
            if (exempt.equals("*") || ("." + target.getHost()).endsWith(domain)) return Proxy.NO_PROXY;
        }
        URI proxy = address(name, setting.contains("://") ? setting : "http://" + setting);
        return new Proxy(Proxy.Type.HTTP, new InetSocketAddress(proxy.getHost(), proxy.getPort() < 0 ? 80 : proxy.getPort()));
    }

    private static void trust(String file) throws IOException {
        try (InputStream input = Files.newInputStream(Paths.get(file))) {
            KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
            store.load(null, null);
            for (Certificate authority : CertificateFactory.getInstance("X.509").generateCertificates(input)) {
                store.setCertificateEntry(String.valueOf(store.size()), authority);
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(store);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            HttpsURLConnection.setDefaultSSLSocketFactory(context.getSocketFactory());
        } catch (GeneralSecurityException | IOException error) {
            throw new IOException("cannot read SSL_CERT_FILE: " + error, error);
        }
    }

    /** The complaint does not quote the address, which may hold a password. */
    private static URI address(String name, String text) throws IOException {
        String complaint = name + " is not an http or https address";
        try {
            URI address = new URI(text);
            if (address.getHost() == null || !text.matches("https?://.*")) throw new IOException(complaint);
            return address;
        } catch (URISyntaxException error) {
            throw new IOException(complaint);
        }
    }

    private static String variable(String name, String otherwise) {
        String value = System.getenv().getOrDefault(name, System.getenv(name.toLowerCase(Locale.ROOT)));
        return value == null || value.isEmpty() ? otherwise : value;
    }

    private static String sha1(byte[] content) throws IOException {
        try {
            return String.format("%040x", new BigInteger(1, MessageDigest.getInstance("SHA-1").digest(content)));
        } catch (NoSuchAlgorithmException error) {
            throw new IOException("this Java has no SHA-1", error);
        }
    }
}
