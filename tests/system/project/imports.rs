//! Which files of a crate import which, read from its source. Items under `#[cfg(test)]` are left out.
//!
//! A name is followed through every re-export to the file that defines it. So a parent that only declares and
//! re-exports its children imports nothing, and nobody imports it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use proc_macro2::TokenTree::{self, Group, Ident, Punct};
use proc_macro2::{Delimiter, TokenStream};

const DEFINING: [&str; 7] = ["struct", "enum", "fn", "const", "static", "type", "trait"];
/// Ends the search through `use` lines that lead back to each other.
const HOPS_MAX: usize = 8;

/// A path such as `crate::a::B`, or the place of a module below the crate's root.
type Names = Vec<String>;

#[derive(Default)]
struct Module {
    file: String,
    defined: BTreeSet<String>,
    /// What each `use` calls a path here.
    bound: BTreeMap<String, Names>,
    globs: Vec<Names>,
    /// Each path, and whether a module may be meant by it, as in a `use`.
    used: BTreeSet<(Names, bool)>,
}

enum Found {
    Module(Names),
    ItemOf(Names),
}

#[derive(Default)]
struct Crate(BTreeMap<Names, Module>);

/// The shortest circle through each file that is on one, as `a.rs -> b.rs -> a.rs`. `source` is a crate's `src`.
pub fn circles(source: &Path) -> BTreeSet<String> {
    let mut modules = Crate::default();
    modules.read(source, Vec::new(), if source.join("lib.rs").exists() { "lib.rs" } else { "main.rs" });
    let imports = modules.imports();
    let circle_through = |start: &str| {
        let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
        while let Some(mut route) = routes.pop_front() {
            let next = &imports[route[route.len() - 1]];
            if next.contains(start) {
                let first = (0..route.len()).min_by_key(|&index| route[index])?;
                route.rotate_left(first);
                return Some(format!("{} -> {}", route.join(" -> "), route[0]));
            }
            routes.extend(next.iter().filter(|file| seen.insert(**file)).map(|file| [&route[..], &[*file]].concat()));
        }
        None
    };
    imports.keys().filter_map(|file| circle_through(file)).collect()
}

impl Crate {
    fn read(&mut self, source: &Path, place: Names, file: &str) {
        let tokens = std::fs::read_to_string(source.join(file)).unwrap().parse().unwrap();
        self.0.entry(place.clone()).or_default().file = file.into();
        self.scan(source, &place, tokens, true);
    }

    fn scan(&mut self, source: &Path, place: &Names, tokens: TokenStream, is_top: bool) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let (mut at, mut is_public) = (0, false);
        while at < tokens.len() {
            let rest = &tokens[at..];
            let module = self.0.get_mut(place).unwrap();
            at += match rest {
                [Punct(_), Group(attribute), ..] if attribute.to_string().replace(' ', "") == "[cfg(test)]" => {
                    let ends = |token: &TokenTree| is(token, ';') || is_block(token);
                    rest.iter().position(ends).map_or(rest.len(), |last| last + 1)
                }
                [Ident(word), next, ..] if word == "pub" => {
                    let length = if matches!(next, Group(_)) { 2 } else { 1 };
                    is_public = matches!(rest.get(length), Some(Ident(word)) if word == "use");
                    length
                }
                [Ident(word), next, ..] if word == "use" && !is(next, '<') => {
                    let length = rest.iter().position(|token| is(token, ';')).unwrap();
                    module.bind(Vec::new(), &rest[1..length], std::mem::take(&mut is_public));
                    length
                }
                [Ident(word), Ident(name), body, ..] if word == "mod" => {
                    let (child, file) = ([&place[..], &[name.to_string()]].concat(), module.file.clone());
                    if let Group(body) = body {
                        self.0.entry(child.clone()).or_default().file = file;
                        self.scan(source, &child, body.stream(), true);
                    } else {
                        let files = [".rs", "/mod.rs"].map(|ending| child.join("/") + ending);
                        self.read(source, child, files.iter().find(|file| source.join(file).exists()).unwrap());
                    }
                    3
                }
                [Ident(word), Ident(name), ..] if name != "fn" && DEFINING.iter().any(|kind| word == kind) => {
                    module.defined.extend(is_top.then(|| name.to_string()));
                    2
                }
                [Ident(_), ..] => {
                    let path = leading_path(rest);
                    let length = path.len() * 3 - 2;
                    let colons = rest[length..].iter().take_while(|token| is(token, ':')).count();
                    let is_member = path.len() == 1 && (colons == 1 || (at > 0 && is(&tokens[at - 1], '.')));
                    module.used.extend((!is_member).then_some((path, false)));
                    length
                }
                [Group(group), ..] => {
                    self.scan(source, place, group.stream(), false);
                    1
                }
                _ => 1,
            };
        }
    }

    fn imports(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let mut imports = BTreeMap::<&str, BTreeSet<&str>>::new();
        for (place, module) in &self.0 {
            let files = module.used.iter().filter_map(|(path, more)| match self.resolve(place, path, *more, 0)? {
                Found::ItemOf(owner) => Some(self.0[&owner].file.as_str()),
                Found::Module(_) => None,
            });
            imports.entry(&module.file).or_default().extend(files.filter(|file| *file != module.file));
        }
        imports
    }

    /// Gives nothing for a local variable, or for what another crate defines.
    fn resolve(&self, from: &Names, path: &[String], more: bool, hops: usize) -> Option<Found> {
        let mut place = from.clone();
        for (index, name) in path.iter().enumerate() {
            match name.as_str() {
                "crate" => place.clear(),
                "super" => drop(place.pop()),
                "self" => {}
                _ => match self.look_up(&place, name, more || index + 1 < path.len(), hops) {
                    Some(Found::Module(next)) => place = next,
                    // A macro has defined it.
                    None if index > 0 && !self.0[&place].bound.contains_key(name) => return Some(Found::ItemOf(place)),
                    found => return found,
                },
            }
        }
        Some(Found::Module(place))
    }

    /// A function may have the name of a module, which is the one meant if `more` of the path follows.
    fn look_up(&self, place: &Names, name: &str, more: bool, hops: usize) -> Option<Found> {
        let (module, child) =
            (self.0.get(place).filter(|_| hops < HOPS_MAX)?, [&place[..], &[name.to_owned()]].concat());
        let is_item = module.defined.contains(name) || module.bound.contains_key(name);
        if self.0.contains_key(&child) && (more || !is_item) {
            return Some(Found::Module(child));
        }
        if module.defined.contains(name) {
            return Some(Found::ItemOf(place.clone()));
        }
        if let Some(path) = module.bound.get(name) {
            return self.resolve(place, path, more, hops + 1);
        }
        module.globs.iter().find_map(|glob| match self.resolve(place, glob, true, hops + 1)? {
            Found::Module(other) => self.look_up(&other, name, more, hops + 1),
            Found::ItemOf(_) => None,
        })
    }
}

impl Module {
    /// Takes what follows `use`. A re-export counts as an import only where the file itself uses the name.
    fn bind(&mut self, mut path: Names, tree: &[TokenTree], is_public: bool) {
        path.extend(leading_path(tree).into_iter().enumerate().filter_map(|(index, name)| {
            // In `a::{self}`, it stands for `a`.
            (name != "self" || (index == 0 && tree.len() > 3)).then_some(name)
        }));
        match tree {
            [] => {}
            [.., Group(branches)] => {
                let branches: Vec<TokenTree> = branches.stream().into_iter().collect();
                branches.split(|token| is(token, ',')).for_each(|branch| self.bind(path.clone(), branch, is_public));
            }
            [.., last] if is(last, '*') => self.globs.push(path),
            [.., last] => {
                let name = Some(last.to_string()).filter(|name| name != "self").or(path.last().cloned());
                self.used.extend((!is_public).then(|| (path.clone(), true)));
                self.bound.extend(name.map(|name| (name, path)));
            }
        }
    }
}

fn leading_path(mut tokens: &[TokenTree]) -> Names {
    let mut path = Vec::new();
    while let [Ident(name), rest @ ..] = tokens {
        path.push(name.to_string());
        tokens = match rest {
            [first, second, rest @ ..] if is(first, ':') && is(second, ':') => rest,
            _ => &[],
        };
    }
    path
}

fn is(token: &TokenTree, mark: char) -> bool {
    matches!(token, Punct(punct) if punct.as_char() == mark)
}

fn is_block(token: &TokenTree) -> bool {
    matches!(token, Group(group) if group.delimiter() == Delimiter::Brace)
}
