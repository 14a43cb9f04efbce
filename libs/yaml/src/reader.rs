//! Hands out a file's documents, or the items of its lists, one at a time.

use serde_json::{Map, Value};

use crate::build::Builder;
use crate::encoding::refuse_nul;
use crate::error::Error;
use crate::events::{Event, Events};
use crate::limits::AliasBudget;
use crate::scalar::Scalar;
use crate::split::{Source, Splitter};

type Fields = Map<String, Value>;

#[derive(Clone, Copy, PartialEq)]
enum Lists {
    Keep,
    Expand,
}

/// One document of a file, or one item of a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// The line on which its content starts, counted from 1.
    pub line: usize,
    pub value: Value,
}

/// Returns the documents of a YAML or JSON file, read one at a time. Empty ones are skipped, and
/// nothing follows an error.
pub fn documents(text: &str) -> impl Iterator<Item = Result<Document, Error>> {
    read(text, Lists::Keep)
}

/// Reads like [`documents`], but a list gives its items, one at a time, so it may be of any size.
///
/// ```
/// let file = b"apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: web}\n";
/// let text = trimtab_yaml::decode(file)?;
/// let pod = trimtab_yaml::objects(&text).next().unwrap()?;
/// assert_eq!((pod.line, pod.value["kind"].as_str()), (4, Some("Pod")));
/// # Ok::<(), trimtab_yaml::Error>(())
/// ```
pub fn objects(text: &str) -> impl Iterator<Item = Result<Document, Error>> {
    read(text, Lists::Expand)
}

fn read(text: &str, lists: Lists) -> impl Iterator<Item = Result<Document, Error>> {
    // The text need not come from `decode`, and the YAML parser takes a NUL for the end of it.
    let mut unread = Some(refuse_nul(text).map(|()| Reader::new(text, lists)));
    std::iter::from_fn(move || {
        let next = unread.take()?.and_then(|mut reader| {
            let document = reader.next()?;
            unread = Some(Ok(reader));
            Ok(document)
        });
        next.transpose()
    })
}

struct Reader<'a> {
    sources: Splitter<'a>,
    lists: Lists,
    budget: AliasBudget,
    /// The document whose items are being handed out.
    open: Option<Root<'a>>,
    /// Items of a list within a list, which was read whole. The next one is last.
    nested: Vec<Document>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, lists: Lists) -> Self {
        let budget = AliasBudget::for_file(text);
        Self { sources: Splitter::new(text), lists, budget, open: None, nested: Vec::new() }
    }

    fn next(&mut self) -> Result<Option<Document>, Error> {
        loop {
            let mut document = match self.nested.pop() {
                Some(item) => item,
                None => match self.read()? {
                    Some(document) => document,
                    None => return Ok(None),
                },
            };
            match &mut document.value {
                Value::Null => {}
                Value::Object(list) if self.lists == Lists::Expand && is_list(list) => {
                    let Some(Value::Array(items)) = list.remove("items") else { continue };
                    self.nested.extend(items.into_iter().rev().map(|mut value| {
                        inherit_type(&mut value, list);
                        Document { line: document.line, value }
                    }));
                }
                _ => return Ok(Some(document)),
            }
        }
    }

    fn read(&mut self) -> Result<Option<Document>, Error> {
        loop {
            if let Some(root) = &mut self.open {
                let next = root.next()?;
                self.budget = root.events.budget;
                if next.is_some() {
                    return Ok(next);
                }
                self.open = None;
            }
            let Some(source) = self.sources.next_source()? else { return Ok(None) };
            let mut events = Events::new(source, self.budget);
            let first = events.next()?;
            let mut builder = Builder::new(events.line());
            if self.lists == Lists::Expand && matches!(first, Event::Mapping) {
                self.open = Some(Root::new(source, events, builder));
                continue;
            }
            let value = builder.value(&mut events, first, 0)?;
            events.finish()?;
            self.budget = events.budget;
            return Ok(Some(Document { line: builder.line, value }));
        }
    }
}

/// A document's top mapping, which turns out to be a list when its `items` come by.
struct Root<'a> {
    source: Source<'a>,
    events: Events<'a>,
    builder: Builder,
    fields: Fields,
    place: Place,
    has_looked_ahead: bool,
}

#[derive(PartialEq)]
enum Place {
    BeforeItems,
    InItems,
    AfterItems,
    Done,
}

impl<'a> Root<'a> {
    fn new(source: Source<'a>, events: Events<'a>, builder: Builder) -> Self {
        let (fields, place) = (Fields::new(), Place::BeforeItems);
        Self { source, events, builder, fields, place, has_looked_ahead: false }
    }

    /// Returns the next item of a list, or else the object itself.
    fn next(&mut self) -> Result<Option<Document>, Error> {
        while self.place != Place::Done {
            if self.place == Place::InItems {
                match self.events.next()? {
                    Event::End => self.place = Place::AfterItems,
                    first => return self.item(first).map(Some),
                }
            } else if let Some(key) = self.events.key()? {
                self.field(key)?;
            } else {
                self.events.finish()?;
                if std::mem::replace(&mut self.place, Place::Done) == Place::BeforeItems {
                    let value = std::mem::take(&mut self.fields).into();
                    return Ok(Some(Document { line: self.builder.line, value }));
                }
            }
        }
        Ok(None)
    }

    fn field(&mut self, key: Scalar) -> Result<(), Error> {
        let is_items = matches!(&key, Scalar::Text(key) if key == "items");
        if is_items && self.place == Place::AfterItems {
            // The last should win, but the first are already handed out.
            return Err(self.events.error("`items` appears twice; is a `---` missing?"));
        }
        match self.events.next()? {
            Event::Sequence if is_items => self.place = Place::InItems,
            first => self.builder.field(&mut self.events, &mut self.fields, key, first, 1)?,
        }
        Ok(())
    }

    fn item(&mut self, first: Event) -> Result<Document, Error> {
        let line = self.events.line();
        let mut value = Builder::new(line).value(&mut self.events, first, 0)?;
        if is_untyped(&value) && !self.has_looked_ahead {
            self.look_ahead()?;
        }
        inherit_type(&mut value, &self.fields);
        Ok(Document { line, value })
    }

    /// With sorted keys, a list's `kind` comes after its items. A second pass finds it.
    fn look_ahead(&mut self) -> Result<(), Error> {
        self.has_looked_ahead = true;
        let mut events = Events::new(self.source, self.events.budget);
        events.next()?;
        while !TYPE_KEYS.iter().all(|key| self.fields.contains_key(*key))
            && let Some(key) = events.key()?
        {
            match (key, events.next()?) {
                (Scalar::Text(key), Event::Scalar(Scalar::Text(text)))
                    if TYPE_KEYS.contains(&&*key) =>
                {
                    self.fields.insert(key.into_owned(), text.into());
                }
                (_, first) => events.skip(&first)?,
            }
        }
        Ok(())
    }
}

const TYPE_KEYS: [&str; 2] = ["apiVersion", "kind"];

/// kubectl goes by `items` alone, whatever the kind.
fn is_list(fields: &Fields) -> bool {
    matches!(fields.get("items"), Some(Value::Array(_) | Value::Null))
}

fn is_untyped(item: &Value) -> bool {
    item.is_object() && TYPE_KEYS.iter().all(|key| item[key].as_str().is_none_or(str::is_empty))
}

/// The API server leaves the type out of the items of a `PodList` and its like.
fn inherit_type(item: &mut Value, list: &Fields) {
    let Some(Value::String(kind)) = list.get("kind") else { return };
    let kind = kind.strip_suffix("List").unwrap_or(kind);
    if is_untyped(item) && !kind.is_empty() {
        item["kind"] = kind.into();
        if let Some(version) = list.get("apiVersion") {
            item["apiVersion"] = version.clone();
        }
    }
}
