<!-- Five levels of the demo library: authors, works, editions, copies, and each copy's own record. -->
<WNDL Name="Copies (demo library)">
  <Input Name="name" Default="austen"/>
  <Map>
    <Entrance><Edge URL="http://library.demo.localhost/?q=${name}" Dest="authors"/></Entrance>
    <Node Name="authors">
      <ExtractRule><Records CSS="main li"><Field Name="author" CSS="a"/></Records></ExtractRule>
      <Edge URL="$author" Dest="works"/>
    </Node>
    <Node Name="works">
      <ExtractRule><Records CSS="main li"><Field Name="work" CSS="a"/></Records></ExtractRule>
      <Edge URL="$work" Dest="editions"/>
    </Node>
    <Node Name="editions">
      <ExtractRule><Records CSS="main li"><Field Name="edition" CSS="a"/></Records></ExtractRule>
      <Edge URL="$edition" Dest="copies"/>
    </Node>
    <Node Name="copies">
      <ExtractRule>
        <Records CSS="tr">
          <Field Name="branch" Column="Branch"/>
          <Field Name="link" Column="Copy" Type="Edge"/>
          <Field Name="due" Column="Due" As="Date" Format="%d.%m.%Y"/>
          <Field Name="fee" Column="Fee" As="Number" Decimal=","/>
        </Records>
      </ExtractRule>
      <Edge URL="$link" Dest="copy"/>
    </Node>
    <Node Name="copy">
      <ExtractRule>
        <Field Name="format" CSS="script[type='application/ld+json']" JSON="bookFormat"/>
        <Field Name="url" Page="URL"/>
      </ExtractRule>
    </Node>
  </Map>
</WNDL>
