// Loads Vega's CommonJS modules, each of which follows in a call of define().
const factories = {};
const modules = {};

function define(name, factory) {
  factories[name] = factory;
}

function require(name) {
  if (!(name in modules)) factories[name]((modules[name] = {}), require, {});
  return modules[name];
}
