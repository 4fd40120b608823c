/* Runs before the page's own scripts, and notes what a later look cannot see. It changes nothing that they do. */
(() => {
  const LONGEST_TIMER = 10000;
  const observed = { timers: new Set(), hasOpenEnd: false, shadowRoots: new WeakMap() };
  Object.defineProperty(window, Symbol.for('hermes-browser'), { value: observed });
  const watch = (owner, name, traps) => {
    if (owner[name]) owner[name] = new Proxy(owner[name], traps);
  };
  const noteTimer = (isRepeated) => ({
    apply(start, self, args) {
      const id = Reflect.apply(start, self, args);
      const delay = Number(args[1]) || 0;
      if (delay <= LONGEST_TIMER) observed.timers.add(id);
      if (delay <= LONGEST_TIMER && !isRepeated) start.call(window, () => observed.timers.delete(id), delay);
      return id;
    },
  });
  const noteEnd = {
    apply(clear, self, args) {
      observed.timers.delete(args[0]);
      return Reflect.apply(clear, self, args);
    },
  };
  /* Content can come from these at any time. */
  const noteOpenEnd = {
    construct(kind, args, subclass) {
      observed.hasOpenEnd = true;
      return Reflect.construct(kind, args, subclass);
    },
  };
  watch(window, 'setTimeout', noteTimer(false));
  watch(window, 'setInterval', noteTimer(true));
  for (const name of ['clearTimeout', 'clearInterval']) watch(window, name, noteEnd);
  for (const name of ['WebSocket', 'EventSource', 'Worker']) watch(window, name, noteOpenEnd);
  watch(Element.prototype, 'attachShadow', {
    apply(attach, element, args) {
      const root = Reflect.apply(attach, element, args);
      observed.shadowRoots.set(element, root);
      return root;
    },
  });
})();
