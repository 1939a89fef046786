import java.io.IOException;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.w3c.dom.Element;
import org.w3c.dom.Node;
import org.xml.sax.InputSource;
import org.xml.sax.SAXException;
import org.xml.sax.helpers.DefaultHandler;

/** Reads a repository's XML files. */
final class Xml {
    private Xml() {}

    static Element parse(String name, byte[] content) throws IOException {
        // All that matters is ASCII. Old POMs spell people's names with HTML's entities, as Maven allows.
        String text = new String(content, StandardCharsets.ISO_8859_1)
                .replaceFirst("\\A[^<]*", "")
                .replaceFirst("<!DOCTYPE[^>\\[]*(\\[[^\\]]*\\])?\\s*>", "")
                .replaceAll("&(?!(?:lt|gt|amp|quot|apos);)\\w+;", "?");
        try {
            DocumentBuilderFactory factory = DocumentBuilderFactory.newInstance();
            // A document type could have the parser read this host's files.
            factory.setFeature("http://apache.org/xml/features/disallow-doctype-decl", true);
            DocumentBuilder builder = factory.newDocumentBuilder();
            builder.setErrorHandler(new DefaultHandler());
            return builder.parse(new InputSource(new StringReader(text))).getDocumentElement();
        } catch (ParserConfigurationException | SAXException error) {
            throw new IOException("cannot read " + name + ": " + error.getMessage(), error);
        }
    }

    /** The elements at a path of names, in which `*` is any name. */
    static List<Element> all(Element from, String path) {
        List<Element> found = Collections.singletonList(from);
        for (String name : path.split("/")) {
            List<Element> children = new ArrayList<>();
            for (Element parent : found) {
                for (Node child = parent.getFirstChild(); child != null; child = child.getNextSibling()) {
                    boolean isMeant = name.equals("*") || name.equals(child.getNodeName());
                    if (isMeant && child instanceof Element) children.add((Element) child);
                }
            }
            found = children;
        }
        return found;
    }

    /** The text of the first element at a path, which is empty if there is none. */
    static String text(Element from, String path) {
        List<Element> found = all(from, path);
        return found.isEmpty() ? "" : found.get(0).getTextContent().trim();
    }
}
