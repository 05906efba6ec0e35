// The command that a key stands for, in the panel and in the site's pages alike.
globalThis.shortcutOf = (event) => {
  // AltGr, and Option on a Mac, type characters.
  const isTyping = event.target.matches?.(":read-write") && !/^[a-z]$/i.test(event.key);
  if (event.altKey) return !event.ctrlKey && !isTyping && { KeyZ: "undo", KeyY: "redo", KeyT: "try" }[event.code];
  return (event.ctrlKey || event.metaKey) && event.code === "KeyS" && "save";
};
