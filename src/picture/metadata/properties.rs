//! Takes XMP packets apart into their properties, and joins properties into one packet.

use std::collections::{BTreeMap, HashSet};

use super::xml::{self, Item, local};

const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";

/// Each prefix with its namespace.
type Scope<'a> = BTreeMap<&'a str, &'a str>;

pub struct Property<'a> {
    pub namespace: &'a str,
    /// With its prefix.
    qualified: &'a str,
    /// Empty for a list or a structure.
    pub value: &'a str,
    /// The whole attribute or element.
    pub xml: String,
}

impl Property<'_> {
    pub fn name(&self) -> &str {
        local(self.qualified)
    }

    pub fn set_number(&mut self, value: u32) {
        self.xml = format!(" {}=\"{value}\"", self.qualified);
    }
}

/// Properties that share their prefixes.
pub struct Description<'a> {
    scope: Scope<'a>,
    pub properties: Vec<Property<'a>>,
}

/// The packets, with one prefix for each namespace. Exiv2, and so darktable, reads nothing of a packet that has two,
/// as `xap` and `xmp` are.
pub fn with_shared_prefixes(packets: &[&str]) -> Vec<String> {
    let mut chosen = BTreeMap::from([(RDF, "rdf".to_owned())]);
    let mut renamed = Vec::new();
    for packet in packets {
        let scope = Scope::from_iter(xml::items(packet).iter().flatten().filter_map(declaration));
        for (prefix, namespace) in &scope {
            let mut free = prefix.to_string();
            while chosen.values().any(|taken| *taken == free) {
                free.push('_');
            }
            chosen.entry(namespace).or_insert(free);
        }
        renamed.push(xml::rename_prefixes(packet, |prefix| Some(&chosen[scope.get(prefix)?])));
    }
    renamed
}

/// `None` unless the packet is sound: a reader would refuse all that a damaged one was joined with.
pub fn descriptions(packet: &str) -> Option<Vec<Description<'_>>> {
    let items = xml::items(packet).filter(|_| has_sound_references(packet))?;
    let declared: HashSet<_> = items.iter().filter_map(declaration).map(|(prefix, _)| prefix).collect();
    let is_declared = |prefix| matches!(prefix, "xml" | "xmlns") || declared.contains(prefix);
    if !items.iter().filter_map(|item| prefix(item.name)).all(is_declared) {
        return None;
    }
    let (mut outer, mut found, mut rest) = (Scope::new(), Vec::new(), &items[..]);
    while let Some(item) = rest.first() {
        if local(item.name) == "Description" && local(item.parent) == "RDF" {
            found.push(description(packet, &take_first(&mut rest)[1..], outer.clone())?);
        } else {
            outer.extend(declaration(item));
            rest = &rest[1..];
        }
    }
    matches!(local(items[0].name), "xmpmeta" | "xapmeta" | "RDF").then_some(found)
}

fn description<'a>(packet: &'a str, mut rest: &[Item<'a>], mut scope: Scope<'a>) -> Option<Description<'a>> {
    let mut children = Vec::new();
    while !rest.is_empty() {
        children.push(take_first(&mut rest));
    }
    scope.extend(children.iter().filter_map(|child| declaration(&child[0])));
    let mut properties = Vec::new();
    for child in children {
        let item = &child[0];
        let Some(prefix) = prefix(item.name).filter(|it| !matches!(*it, "xml" | "xmlns")) else { continue };
        let own = child.iter().filter_map(declaration).find(|(declared, _)| *declared == prefix);
        let namespace = own.map(|(_, namespace)| namespace).or(scope.get(prefix).copied())?;
        if namespace != RDF {
            let xml = packet.get(item.whole.clone())?.into();
            properties.push(Property { namespace, qualified: item.name, value: item.value, xml });
        }
    }
    Some(Description { scope, properties })
}

/// The first item, and those inside it.
fn take_first<'a, 'b>(items: &mut &'b [Item<'a>]) -> &'b [Item<'a>] {
    let (first, rest) = items.split_at(items.partition_point(|item| item.whole.start < items[0].whole.end));
    *items = rest;
    first
}

fn prefix(name: &str) -> Option<&str> {
    name.split_once(':').map(|(prefix, _)| prefix)
}

fn declaration<'a>(item: &Item<'a>) -> Option<(&'a str, &'a str)> {
    Some((item.name.strip_prefix("xmlns:")?, item.value))
}

/// The tokenizer lets a bare `&` pass.
fn has_sound_references(packet: &str) -> bool {
    let is_known =
        |name: &str| matches!(name, "amp" | "lt" | "gt" | "quot" | "apos") || name.starts_with('#');
    let is_reference = |after: &str| after.split_once(';').is_some_and(|(name, _)| is_known(name));
    let mut parsed =
        packet.split("<![CDATA[").map(|part| part.split_once("]]>").map_or(part, |(_, end)| end));
    parsed.all(|part| part.split('&').skip(1).all(is_reference))
}

/// A packet may hold a property only once, so the first of each name counts.
pub fn packet(descriptions: &[Description]) -> String {
    let (mut body, mut seen) = (String::new(), HashSet::new());
    for Description { scope, properties } in descriptions {
        let (elements, attributes): (Vec<_>, Vec<_>) = properties
            .iter()
            .filter(|property| seen.insert((property.namespace, property.name())))
            .map(|property| property.xml.as_str())
            .partition(|xml| xml.starts_with('<'));
        if elements.len() + attributes.len() > 0 {
            let declare = |(prefix, namespace): (&&str, &&str)| {
                format!(" xmlns:{prefix}=\"{}\"", namespace.replace('"', "&quot;"))
            };
            let (scope, attributes) = (String::from_iter(scope.iter().map(declare)), attributes.concat());
            let elements = elements.join("\n");
            body += &format!(
                "<rdf:Description rdf:about=\"\"{scope}{attributes}>\n{elements}</rdf:Description>\n"
            );
        }
    }
    format!(
        "<?xpacket begin=\"\u{FEFF}\" id=\"W5M0MpCehiHzreSzNTczkc9d\"?>\n\
         <x:xmpmeta xmlns:x=\"adobe:ns:meta/\"><rdf:RDF xmlns:rdf=\"{RDF}\">\n{body}</rdf:RDF></x:xmpmeta>\n\
         <?xpacket end=\"w\"?>"
    )
}
