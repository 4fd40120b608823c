/* Measures what a person sees, for `Measure` in facts/measure.rs. It is sent as one line, so it has only block comments. */
(wanted) => {
  const MOST_ELEMENTS = 40000;
  const MOST_LETTERS = 400000;
  const MOST_PIECES = 300;
  const MOST_FRAMES = 12;
  const FEW_WORDS = 40;
  const VENDORS = /challenges\.cloudflare\.|challenge-platform|captcha|altcha|turnstile|arkoselabs|anubis/i;

  /* The frames of other sites, which the doctor enters by itself. */
  const foreignFrames = [];
  window[Symbol.for('hermes-browser.frames')] = foreignFrames;

  const plain = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
  const wordsOf = (texts) => texts.flatMap((text) => text.data.match(/[\p{Script=Han}\p{Script=Hiragana}\p{Script=Thai}]|[\p{L}\p{N}]+/gu) || []);
  const lengthOf = (texts) => texts.reduce((sum, text) => sum + text.length, 0);
  const parentOf = (node) => node.assignedSlot || node.parentElement || node.getRootNode().host;
  const styleOf = (element) => element.ownerDocument.defaultView.getComputedStyle(element);
  const isShown = (element) => element.getClientRects().length > 0 && styleOf(element).visibility !== 'hidden';

  /* A test of an element and all that it is inside, which asks about each element once. */
  const within = (test) => {
    const known = new Map();
    return (start) => {
      const path = [];
      let element = start;
      while (element && !known.has(element) && !test(element)) {
        path.push(element);
        element = parentOf(element);
      }
      const result = element ? known.get(element) !== false : false;
      path.forEach((inner) => known.set(inner, result));
      return result;
    };
  };

  /* The elements and the drawn texts of a document, with those in its shadow roots. */
  const contentsOf = (view) => {
    const { document } = view;
    const closedRoots = view[Symbol.for('hermes-browser')]?.shadowRoots;
    const found = { elements: [], texts: [], letters: 0, isWhole: true };
    const range = document.createRange();
    const addText = (node) => {
      const parent = parentOf(node);
      const data = node.data.slice(0, MOST_LETTERS - found.letters);
      if (!parent || !data.trim()) return;
      range.selectNode(node);
      const box = range.getBoundingClientRect();
      if (box.width === 0 || styleOf(parent).visibility === 'hidden' || parent.closest('details:not([open]) > :not(summary)')) return;
      const letters = plain(data);
      found.letters += data.length;
      found.texts.push({ data, letters, length: letters.length, box, parent, isInShadow: node.getRootNode() !== document });
    };
    const collect = (root) => {
      const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
      while (found.isWhole && walker.nextNode()) {
        const node = walker.currentNode;
        if (node.nodeType === Node.TEXT_NODE) {
          addText(node);
        } else {
          found.elements.push(node);
          const shadowRoot = node.shadowRoot || closedRoots?.get(node);
          if (shadowRoot) collect(shadowRoot);
        }
        found.isWhole &&= found.elements.length < MOST_ELEMENTS && found.letters < MOST_LETTERS;
      }
    };
    collect(document.body || document);
    return found;
  };

  /* Evenly spread starts of texts. Each stands for the letters since the one before it. */
  const piecesOf = (texts) => {
    const step = Math.max(lengthOf(texts) / MOST_PIECES, 1);
    const pieces = [];
    let weight = 0;
    for (const text of texts) {
      const stride = Math.max(Math.ceil(step), 200);
      for (let at = 0; at < text.length; at += stride) {
        weight += Math.min(stride, text.length - at);
        if (weight < step) continue;
        const letters = text.letters.slice(at, at + 32).replace(/\p{Surrogate}/gu, '');
        pieces.push({ letters, weight, is_in_shadow: text.isInShadow });
        weight = 0;
      }
    }
    return pieces;
  };

  /* A letter that no font has is drawn like a code point that no font can have. */
  const shareWithoutFont = (texts) => {
    const canvas = new OffscreenCanvas(24, 24).getContext('2d', { willReadFrequently: true });
    const drawings = new Map();
    const drawing = (letter, family) => {
      if (!drawings.has(letter + family)) {
        canvas.clearRect(0, 0, 24, 24);
        canvas.font = '16px ' + family;
        canvas.fillText(letter, 2, 18);
        drawings.set(letter + family, canvas.getImageData(0, 0, 24, 24).data.join());
      }
      return drawings.get(letter + family);
    };
    const letters = texts.slice(0, 60).flatMap((text) => {
      const family = styleOf(text.parent).fontFamily;
      return (text.data.slice(0, 12).match(/\p{L}/gu) || []).map((letter) => [letter, family]);
    });
    const missing = letters.filter(([letter, family]) => drawing(letter, family) === drawing('\u{10FFFD}', family));
    return missing.length / (letters.length || 1);
  };

  const measure = (view, depth) => {
    const { document, location, innerWidth, innerHeight } = view;
    const { elements, texts, isWhole } = contentsOf(view);
    const shown = (selector) => elements.filter((element) => element.matches(selector) && isShown(element));
    const sizeOf = (element) => {
      const box = element.getBoundingClientRect();
      return (Math.min(box.width, innerWidth) * Math.min(box.height, innerHeight)) / (innerWidth * innerHeight || 1);
    };
    const holds = (outer, inner) => inner.left < outer.right && inner.right > outer.left && inner.top < outer.bottom && inner.bottom > outer.top;

    /* A layer lies over the page and asks something. An app may keep all of its text in a fixed box, which is none. */
    const isDialog = (element) =>
      element.matches('dialog, [role=dialog], [role=alertdialog], [aria-modal=true]') ||
      (/consent|cookie|paywall|modal|overlay/i.test(element.id + ' ' + element.classList) && styleOf(element).position === 'fixed');
    const isInDialog = within(isDialog);
    const isFloating = within((element) => isDialog(element) || styleOf(element).position === 'fixed');
    const isInMargin = within((element) => element.matches('nav, header, footer, aside, [role=navigation], [role=banner], [role=contentinfo]'));
    const isInForm = within((element) => element.matches('form, label, button'));
    const outsideDialogs = texts.filter((text) => !isInDialog(text.parent));
    const inFlow = texts.filter((text) => !isFloating(text.parent));
    const content = inFlow.length > 0 ? inFlow : texts;
    const hasDialog = outsideDialogs.length < texts.length;

    /* A wall takes the clicks that are meant for the text under it, or the page switches that text off. */
    const isLarge = (position, size) => (position === 'fixed' && size >= 0.4) || (position === 'absolute' && size >= 0.9);
    const hasBackdrop = (element) => ['::before', '::after'].some((part) => {
      const { position, width, height } = getComputedStyle(element, part);
      return position === 'fixed' && isLarge(position, (parseFloat(width) * parseFloat(height)) / (innerWidth * innerHeight));
    });
    const isWall = (element) => isLarge(styleOf(element).position, sizeOf(element)) || element.matches(':modal') || hasBackdrop(element);
    const isSwitchedOff = within((element) => element.matches('[inert], [aria-hidden=true]'));
    const isBehindWall = ({ box, parent }) => {
      if (hasDialog && isSwitchedOff(parent)) return true;
      const onTop = document.elementFromPoint(box.left + box.width / 2, Math.min(box.top + box.height / 2, innerHeight - 1));
      const isOver = (element) => isWall(element) && !within((outer) => outer === element)(parent);
      return within(isOver)(onTop);
    };
    const isInView = ({ box }) => box.top >= 0 && box.top < innerHeight && box.left >= 0 && box.left < innerWidth;
    const inView = content.filter(isInView).slice(0, 100);

    /* A canvas with text over it is a background, or has that text as its words. */
    const isDrawing = (canvas) =>
      !canvas.textContent.trim() && styleOf(canvas).position !== 'fixed' && !isSwitchedOff(canvas) &&
      wordsOf(texts.filter((text) => holds(canvas.getBoundingClientRect(), text.box))).length < 5;
    const drawings = shown('canvas').filter((canvas) => sizeOf(canvas) >= 0.04).slice(0, 20).filter(isDrawing);

    /* A list that draws only the rows in view keeps room for the others. */
    const hasUndrawnRows = (scroller) => {
      const isInside = within((element) => element === scroller);
      const top = scroller === document.scrollingElement ? -view.scrollY : scroller.getBoundingClientRect().top - scroller.scrollTop;
      const rows = texts.filter((text) => isInside(text.parent) && !isInMargin(text.parent)).map((text) => text.box);
      const pictures = shown('img, video, iframe').filter(isInside).map((picture) => picture.getBoundingClientRect());
      const drawn = [...rows, ...pictures].reduce((most, box) => Math.max(most, box.bottom - top), 0);
      return rows.length >= 5 && scroller.scrollHeight > 2 * drawn + scroller.clientHeight;
    };
    const scrolls = (element) => element.clientHeight >= 100 && element.scrollHeight > 3 * element.clientHeight;
    const boxes = elements.filter((element) => scrolls(element) && /auto|scroll/.test(styleOf(element).overflowY)).slice(0, 5);
    const scrollers = [document.scrollingElement].filter((element) => element && scrolls(element)).concat(boxes);

    /* A check for robots is a small page with a vendor's widget, or with one box to tick and nothing else. */
    const controls = shown('a[href], button, input, select, textarea, [role=button]');
    const fields = controls.filter((control) => control.matches('input, select, textarea'));
    const status = view.performance.getEntriesByType('navigation')[0]?.responseStatus || null;
    const isRefusal = [403, 429, 503].includes(status);
    const words = wordsOf(content).length;
    const isWidget = (element) => element.dataset?.sitekey || VENDORS.test(element.localName === 'iframe' ? element.src : element.localName);
    const isLoneBox = fields.length === 1 && fields[0].type === 'checkbox' && (isRefusal || words < FEW_WORDS);
    const isSmall = words < 2 * FEW_WORDS && controls.length < 5 && fields.every((field) => field.type === 'checkbox');
    const hasWidget = () => elements.some((element) => isWidget(element) && isShown(element));
    const runsVendorScript = [...document.scripts].some((script) => VENDORS.test(script.src));
    const hasVendorTitle = /^(Just a moment\.\.\.|Attention Required! . Cloudflare)$/.test(document.title);

    const describeFrame = (frame) => {
      const own = depth < 3 && frame.contentDocument ? measure(frame.contentWindow, depth + 1) : null;
      const foreign_index = own ? null : foreignFrames.push(frame) - 1;
      return { address: frame.src.split(/[?#]/)[0].slice(0, 300), size: sizeOf(frame), measure: own, foreign_index };
    };
    const frames = shown('iframe, frame').filter((frame) => sizeOf(frame) >= 0.01).sort((a, b) => sizeOf(b) - sizeOf(a));

    const body = outsideDialogs.filter((text) => !isInMargin(text.parent));
    const isInHeading = within((element) => element.localName === 'h1');
    const isInMain = within((element) => element.matches('main, article, [role=main]'));
    const lead = body.find((text) => text.length > 1 && isInHeading(text.parent)) || body.find((text) => text.length > 1 && isInMain(text.parent)) || body[0];
    const joined = (some) => some.map((text) => text.data).join('').toLowerCase().replace(/\s/g, '');
    const light = texts.filter((text) => !text.isInShadow);
    const observed = view[Symbol.for('hermes-browser')];
    const refreshes = document.querySelector('meta[http-equiv=refresh i]') !== null;

    return {
      status,
      final_url: /^http/.test(location.protocol) ? location.origin + location.pathname : null,
      is_error_page: location.protocol === 'chrome-error:',
      has_return_address: [...new URLSearchParams(location.search).values()].some((value) => /^(https?:)?\//.test(value)),
      content_type: document.contentType,
      length: lengthOf(texts),
      words,
      body_words: wordsOf(body).length,
      words_outside_forms: wordsOf(content.filter((text) => !isInForm(text.parent))).length,
      controls: controls.length,
      has_pictures: shown('img, canvas, video, svg').length > 0,
      has_scripts: refreshes || document.querySelector('script, [onload]') !== null,
      may_change: !observed || observed.timers.size > 0 || observed.hasOpenEnd || refreshes || document.readyState !== 'complete',
      can_scroll: document.scrollingElement?.scrollHeight > innerHeight + 10,
      is_busy: shown('[aria-busy=true], [role=progressbar]:not([aria-valuenow])').length > 0 ||
        (words < FEW_WORDS && content.some((text) => /^.{0,30}(\u2026|\.\.\.)$/.test(text.data.trim()))),
      has_alert: shown('[role=alert], [class*=error i]').some((element) => element.textContent.trim()),
      has_dialog: hasDialog,
      covered: lengthOf(inView.filter(isBehindWall)) / (lengthOf(inView) || 1),
      canvas_size: drawings.reduce((sum, canvas) => sum + sizeOf(canvas), 0),
      has_undrawn_rows: isWhole && scrollers.some(hasUndrawnRows),
      without_font: depth > 0 ? 0 : shareWithoutFont(content),
      asks_for_password: shown('input[type=password]').length > 0,
      asks_for_name: shown('input[type=email], input[autocomplete~=username]').length > 0,
      has_challenge: hasVendorTitle || (isSmall && (isLoneBox || (runsVendorScript && isRefusal) || hasWidget())),
      is_headless: navigator.userAgent.includes('Headless'),
      frames: frames.slice(0, depth > 0 ? 3 : MOST_FRAMES).map(describeFrame),
      text: {
        pieces: [...piecesOf(light), ...piecesOf(texts.filter((text) => text.isInShadow))],
        lead: lead ? lead.letters.slice(0, 32).replace(/\p{Surrogate}/gu, '') : '',
        start: [...joined(texts.slice(0, 100)).slice(0, 2000)].slice(0, 1000).join('').replace(/\p{Surrogate}/gu, ''),
        has_wanted: wanted !== '' && joined(light).includes(wanted),
        has_wanted_with_shadows: wanted !== '' && joined(texts).includes(wanted),
      },
    };
  };

  /* This form survives the quoting and the masking of every tool. */
  return 'page:' + encodeURIComponent(JSON.stringify(measure(window, 0))).replaceAll('\u0027', '%27') + ':end';
}
