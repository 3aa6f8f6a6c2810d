//! The list of classes that the page shows. It is kept as the layer's QGIS style, so QGIS and `train` colour them alike.

use std::collections::HashSet;

use super::mirror::Mirror;
use crate::class::{Class, colour_for, folded};
use crate::labels::class_key;
use crate::style::Category;
use crate::{Error, Result, limits};

/// The most characters in a class's name.
const NAME_LENGTH: usize = 100;

/// Classes in the order of their number keys. A class is known by the [`class_key`] of its value.
#[derive(Clone, Default, PartialEq)]
pub struct Classes(pub Vec<Category>);

impl Classes {
    /// Those of the layers' styles, and then any others that their shapes have.
    pub fn of(layers: &[Mirror]) -> Self {
        let (mut classes, mut keys) = (Self::default(), HashSet::from([String::new()]));
        let styled = layers.iter().flat_map(|layer| &layer.style);
        classes.0.extend(styled.filter(|class| keys.insert(class_key(&class.value))).cloned());
        let name_of = |key: &str| layers.iter().find_map(|layer| layer.names.get(key));
        for class in &mut classes.0 {
            let (key, label) = (class_key(&class.value), class_key(&class.label));
            if let Some(name) = name_of(&key).filter(|_| label.is_empty() || label == key) {
                class.label = name.clone();
            }
        }
        for shape in layers.iter().flat_map(|layer| layer.shapes.values()) {
            if classes.0.len() <= limits::CLASSES && !keys.contains(&shape.key) {
                keys.insert(shape.key.clone());
                classes.push(shape.class.clone(), name_of(&shape.key).unwrap_or(&shape.class).clone());
            }
        }
        classes
    }

    pub fn get(&self, key: &str) -> Result<&Category> {
        self.position(key).map(|index| &self.0[index]).ok_or_else(|| Error::input("that class has been removed"))
    }

    /// The key of a model's class. That of a named code is the code.
    pub fn key_of(&self, class: &Class) -> String {
        let keys = [class_key(&class.name), class.code.to_string()];
        keys.iter().find(|key| self.position(key).is_some()).unwrap_or(&keys[0]).clone()
    }

    /// Adds a class. In a field of numbers it gets the next code, and the style keeps its name.
    pub fn add(&mut self, name: &str, is_numeric: bool) -> Result<()> {
        let name = self.checked_name(name, None)?;
        if self.0.len() >= limits::CLASSES {
            return Err(Error::input(format!("there are {} classes already, the limit", limits::CLASSES)));
        }
        let largest = self.0.iter().filter_map(|class| class_key(&class.value).parse::<i64>().ok()).max();
        let needs_code = is_numeric && class_key(&name).parse::<i64>().is_err();
        self.push(if needs_code { largest.unwrap_or(0).saturating_add(1).to_string() } else { name.clone() }, name);
        Ok(())
    }

    /// Renames and recolours a class. In a field of numbers it keeps its code.
    pub fn change(&mut self, key: &str, name: &str, colour: [u8; 3], is_numeric: bool) -> Result<&Category> {
        let (old, index) = (self.get(key)?, self.position(key).unwrap_or_default());
        let keeps_value = is_numeric || old.label == name;
        let label = self.checked_name(name, Some(index))?;
        self.0[index] = Category { value: if keeps_value { old.value.clone() } else { label.clone() }, label, colour };
        Ok(&self.0[index])
    }

    pub fn remove(&mut self, key: &str) {
        self.0.retain(|class| class_key(&class.value) != key);
    }

    /// Undoes the change from `before` to `after`, and keeps whatever else has changed since.
    pub fn revert(&mut self, before: &Self, after: &Self) {
        self.0.retain(|class| before.0.contains(class) || !after.0.contains(class));
        for (index, class) in before.0.iter().enumerate().filter(|(_, class)| !after.0.contains(class)) {
            if self.position(&class_key(&class.value)).is_none() {
                self.0.insert(index.min(self.0.len()), class.clone());
            }
        }
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.0.iter().position(|class| class_key(&class.value) == key)
    }

    fn push(&mut self, value: String, label: String) {
        let colour = colour_for(&label, &Vec::from_iter(self.0.iter().map(|class| class.colour)));
        self.0.push(Category { value, label, colour });
    }

    /// `name` without the space round it, unless it is empty, too long, or that of a class other than `own`.
    fn checked_name(&self, name: &str, own: Option<usize>) -> Result<String> {
        let (name, key) = (name.trim(), class_key(name));
        let is_same = |class: &Category| class_key(&class.value) == key || folded(&class.label) == folded(name);
        if key.is_empty() || name.chars().count() > NAME_LENGTH || name.contains(char::is_control) {
            Err(Error::input(format!("a class needs a name of 1 to {NAME_LENGTH} characters, on one line")))
        } else if self.0.iter().enumerate().any(|(index, class)| Some(index) != own && is_same(class)) {
            Err(Error::input(format!("there is a class called {name} already")))
        } else {
            Ok(name.to_owned())
        }
    }
}
