//! Ignition 3's rules for merging a child config into its parent.

use std::collections::HashMap;

use super::schema::CONFIG;
use crate::node::{Data, Node};
use crate::schema::{Field, Fields, Key, Kind};

/// The child's fields win. Lists merge by key, the parent's items first.
pub(crate) fn merge(parent: Node, child: Node) -> Node {
    merge_maps(parent, child, CONFIG)
}

fn merge_maps(mut parent: Node, mut child: Node, fields: Fields) -> Node {
    let claims = claims(&child, fields);
    for field in fields {
        let (inherited, own) = (parent.take(field.name), child.take(field.name));
        let merged = match (field.list, field.kind) {
            (Some(key), _) if inherited.is_set() => merge_lists(inherited, own, field, key, &claims),
            _ if !own.is_set() => inherited,
            (None, Kind::Map(fields)) if inherited.is_set() => merge_maps(inherited, own, fields),
            _ => own,
        };
        child.insert(field.name, merged);
    }
    child
}

/// For each key in each space, the list that holds it in the child and its index there.
type Claims = HashMap<(&'static str, String), (&'static str, usize)>;

fn claims(child: &Node, fields: Fields) -> Claims {
    let mut claims = Claims::new();
    for field in fields {
        for (index, item) in child[field.name].items().iter().enumerate() {
            if let Some(key) = field.list.and_then(|key| key.of(item)) {
                claims.entry((field.space, key)).or_insert((field.name, index));
            }
        }
    }
    claims
}

fn merge_lists(parent: Node, child: Node, field: &Field, key: Key, claims: &Claims) -> Node {
    let place = parent.place.clone();
    let mut own: Vec<Option<Node>> = child.into_items().into_iter().map(Some).collect();
    let mut merged = Vec::new();
    for inherited in parent.into_items() {
        let overriding = match key.of(&inherited).and_then(|key| claims.get(&(field.space, key))) {
            // The child makes it something else: a link in place of a file, say.
            Some((list, _)) if *list != field.name => continue,
            Some((_, index)) => own[*index].take(),
            None => None,
        };
        match (overriding, field.kind) {
            (None, _) => merged.push(inherited),
            (Some(header), _) if field.name == "http_headers" && !header["value"].is_set() => {}
            (Some(item), Kind::Map(fields)) => merged.push(merge_maps(inherited, item, fields)),
            (Some(item), _) => merged.push(item),
        }
    }
    merged.extend(own.into_iter().flatten());
    Node { data: Data::List(merged), place }
}
