//! Sorts the words of GNU's and BSD's find, and of bfs, which Claude Code runs for it. bfs takes its flags and the
//! paths anywhere, even after the expression.

use crate::listed::is_in;
use crate::wild::{HERE, WildStr, WildString};

/// Tests and options that take one word, besides the `-newerXY` family.
const VALUED: &str = "-amin -anewer -asince -atime -Bmin -Bnewer -Bsince -Btime -cmin -cnewer -context -csince -ctime
    -flags -fstype -gid -group -ilname -iname -inum -ipath -iregex -iwholename -limit -links -lname -maxdepth -mindepth
    -mmin -mnewer -msince -mtime -name -path -perm -printf -regex -regextype -samefile -since -size -type -uid -used
    -user -wholename -xattrname -xtype";

/// Actions that take a file.
const WITH_FILE: &str = "-files0-from -fls -fprint -fprint0";

/// Those that take no word.
const BARE: &str = "( ) ! , -a -acl -and -capable -color -daystart -delete -depth -empty -exclude -executable -exit
    -false -follow -help -hidden -ignore_readdir_race -ls -mount -nocolor -noerror -nogroup -nohidden
    -noignore_readdir_race -noleaf -not -nouser -nowarn -o -or -print -print0 -printx -prune -quit -readable -rm
    -sparse -status -true -unique -version -warn -writable -xattr -xdev --help --version";

pub(super) fn takes_word(word: &str) -> bool {
    is_in(VALUED, word) || word.starts_with("-newer")
}

fn is_number(word: &str) -> bool {
    word.trim_start_matches(['-', '+']).parse::<u64>().is_ok()
}

pub(super) struct Line<'a> {
    /// There is at least one.
    pub(super) roots: Vec<&'a WildStr>,
    pub(super) expression: Vec<&'a WildStr>,
    /// Words that no find is known to take, and those that make it delete through links.
    pub(super) strange: Vec<&'a WildStr>,
}

impl<'a> Line<'a> {
    pub(super) fn read(words: &'a [WildString]) -> Self {
        let mut line = Self { roots: Vec::new(), expression: Vec::new(), strange: Vec::new() };
        let mut follows_links = None;
        let mut words = words.iter().map(WildString::as_text).peekable();
        while let Some(word) = words.next() {
            let count = match word.as_str() {
                "--" => continue,
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    line.expression.push(word);
                    line.command(&mut words);
                    continue;
                }
                "-depth" | "-exit" => {
                    words.next_if(|next| is_number(next));
                    0
                }
                "-fprintf" => 2,
                name if takes_word(name) || is_in(WITH_FILE, name) => 1,
                name if is_in(BARE, name) => 0,
                name if name.len() > 1 && name.starts_with('-') => {
                    follows_links = follows_links.or(name.contains('L').then_some(word));
                    line.flags(word, &mut words);
                    continue;
                }
                _ => {
                    line.roots.push(word);
                    continue;
                }
            };
            follows_links = follows_links.or((word == "-follow").then_some(word));
            line.expression.push(word);
            line.expression.extend(words.by_ref().take(count));
        }
        let changes = |word: &&WildStr| matches!(word.as_str(), "-delete" | "-rm");
        line.strange.extend(follows_links.filter(|_| line.expression.iter().any(changes)));
        if line.roots.is_empty() {
            line.roots.push(HERE);
        }
        line
    }

    /// Takes the words of `-exec`, with the one that ends them.
    fn command(&mut self, words: &mut impl Iterator<Item = &'a WildStr>) {
        for word in words {
            let is_last = word == ";" || word == "+" && self.expression.last().is_some_and(|last| *last == "{}");
            self.expression.push(word);
            if is_last {
                return;
            }
        }
    }

    /// Takes a word of letters, as in `-EL`. The first that takes a value has the rest of the word, or the next.
    fn flags(&mut self, word: &'a WildStr, words: &mut impl Iterator<Item = &'a WildStr>) {
        let rest = word[1..].part(|letters| letters.trim_start_matches(['E', 'H', 'L', 'P', 'X', 'd', 's', 'x']));
        match rest.as_str() {
            "" => {}
            "f" => self.roots.extend(words.next()),
            "D" | "S" | "j" => drop(words.next()),
            _ if rest.starts_with(['O', 'j']) && is_number(&rest[1..]) => {}
            _ => {
                self.strange.push(word);
                self.expression.push(word);
            }
        }
    }
}
